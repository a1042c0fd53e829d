// Not a module, so that it runs before the first paint. Until one is chosen, the system's holds.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";

addEventListener("click", (event) => {
  if (!event.target.closest?.("#theme")) return;
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const chosen = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = chosen === system ? "" : chosen;
  localStorage.setItem("theme", root.dataset.theme);
});

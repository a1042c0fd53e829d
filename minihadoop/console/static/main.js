import "./charts.js";
import "./forms.js";
import "./live.js";
import "./upload.js";

addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.closest("input, dialog")) {
    event.preventDefault();
    search.select();
  }
});

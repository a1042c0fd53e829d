// Buttons with data-post ask first, in the page's one dialog, and then post to the server.

import { refresh } from "./live.js";

const TOAST_MS = 6000;
const dialog = document.getElementById("ask");
const [title, text, field, error, cancel, confirm] = "title text field error cancel confirm"
  .split(" ")
  .map((part) => document.getElementById(`ask-${part}`));
const input = field.querySelector("input");

/** Show a message. One that `stays` is the caller's to remove. */
export function toast(message, { stays = false } = {}) {
  const element = Object.assign(document.createElement("p"), { textContent: message });
  document.getElementById("toasts").append(element);
  if (!stays) setTimeout(() => element.remove(), TOAST_MS);
  return element;
}

/** Whether the user agreed and `act` succeeded. What `act` throws is shown for another try. */
export function ask(question, act = async () => {}) {
  title.textContent = question.title;
  text.textContent = question.text ?? "";
  field.firstElementChild.textContent = question.field ?? "";
  field.hidden = !question.field;
  input.value = question.value ?? "";
  error.textContent = "";
  confirm.textContent = question.confirm;
  confirm.className = "danger" in question ? "danger" : "primary";
  dialog.returnValue = "";
  dialog.showModal();
  input.select();
  dialog.firstElementChild.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await act(input.value);
      dialog.close("done");
    } catch (failure) {
      error.textContent = failure.message;
    } finally {
      confirm.disabled = false;
    }
  };
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "done")));
}

async function post(address, value) {
  const body = new URLSearchParams({ value, shown: location.pathname });
  const response = await fetch(address, { method: "POST", body }).catch(() => {
    throw new Error("The console does not answer. Is the cluster running?");
  });
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const answer = isJson ? await response.json() : { message: await response.text() };
  if (!response.ok) throw new Error(answer.message);
  if (answer.location) {
    sessionStorage.setItem("toast", answer.message);
    location.replace(answer.location);
  } else {
    toast(answer.message);
    refresh();
  }
}

cancel.addEventListener("click", () => dialog.close());
addEventListener("click", (event) => {
  // A copy: the page may change beneath the dialog, and the question must not.
  const question = { ...event.target.closest("[data-post]")?.dataset };
  if (question.post) ask(question, (value) => post(question.post, value));
});

const carriedOver = sessionStorage.getItem("toast");
if (carriedOver) toast(carriedOver);
sessionStorage.removeItem("toast");

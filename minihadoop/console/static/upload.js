// Uploads to the folder on show, by the button or by dropping files, through WebHDFS.

import { ask, toast } from "./forms.js";
import { refresh } from "./live.js";

const target = () => document.querySelector("[data-upload]")?.dataset.upload;
let queue = Promise.resolve();
let unfinished = 0;

function enqueue(folder, name, file) {
  unfinished++;
  queue = queue.then(() => upload(folder, name, file)).finally(() => unfinished--);
}

async function upload(folder, name, file) {
  const address = `${folder}${name.split("/").map(encodeURIComponent).join("/")}?op=CREATE`;
  const note = toast(`Uploading ${name}`, { stays: true });
  try {
    // The first step sends no data, so a refusal comes at once.
    let refusal = await put(`${address}&noredirect=true`);
    const overwrite = refusal?.exception === "FileAlreadyExistsException";
    if (overwrite) {
      const text = "It is already in this folder.";
      if (!(await ask({ title: `Replace ${name}?`, text, confirm: "Replace", danger: "" }))) return;
      refusal = await put(`${address}&noredirect=true&overwrite=true`);
    }
    const progress = note.appendChild(document.createElement("progress"));
    refusal ??= await put(`${address}&data=true&overwrite=${overwrite}`, file, progress);
    if (refusal) complain(`${name} was not uploaded. ${refusal.message}`);
    else if (unfinished === 1) toast(`Uploaded ${name}.`);
    refresh();
  } finally {
    note.remove();
  }
}

function complain(message) {
  const note = toast(message, { stays: true });
  note.className = "bad";
  const dismiss = Object.assign(document.createElement("button"), { textContent: "Dismiss" });
  note.appendChild(dismiss).onclick = () => note.remove();
}

/** Resolves to Hadoop's RemoteException, or to null if all went well. */
function put(address, file, progress) {
  return new Promise((resolve) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.open("PUT", address);
    if (progress) request.upload.onprogress = (sent) => (progress.value = sent.loaded / sent.total);
    request.onloadend = () => {
      const broken = { message: "The transfer broke off." };
      const isDone = request.status === 200 || request.status === 201;
      resolve(isDone ? null : (request.response?.RemoteException ?? broken));
    };
    request.send(file);
  });
}

async function enqueueDropped(folder, entry) {
  const name = entry.fullPath.slice(1);
  if (entry.isFile) {
    const unreadable = () => complain(`${name} was not uploaded. It cannot be read.`);
    return entry.file((file) => enqueue(folder, name, file), unreadable);
  }
  const reader = entry.createReader();
  for (let batch; (batch = await new Promise((got) => reader.readEntries(got))).length; ) {
    for (const child of batch) await enqueueDropped(folder, child);
  }
}

addEventListener("click", (event) => {
  if (event.target.closest("[data-upload]")) document.getElementById("chooser").click();
});
addEventListener("change", ({ target: chooser }) => {
  if (chooser.id !== "chooser") return;
  for (const file of chooser.files) enqueue(target(), file.name, file);
  chooser.value = "";
});
addEventListener("dragover", (event) => {
  if (!target() || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  if (!target() || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.remove("dropping");
  for (const item of event.dataTransfer.items) {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    if (entry) enqueueDropped(target(), entry);
    else if (file) enqueue(target(), file.name, file);
  }
});
addEventListener("beforeunload", (event) => {
  if (unfinished) event.preventDefault();
});

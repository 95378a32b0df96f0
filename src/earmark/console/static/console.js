// Every page works without this. It opens forms in place, suggests items, and listens for a scanner.

const dialog = document.getElementById("dialog");
const byId = (id) => document.getElementById(id);
const NO_ANSWER = "The console did not answer, so this may or may not be saved. Save again: it will not apply twice.";

async function load(url, options) {
  const response = await fetch(url, options);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { response, page };
}

async function busy(element, work) {
  element.setAttribute("aria-busy", "true");
  document.body.classList.add("busy");
  try {
    await work();
  } finally {
    element.removeAttribute("aria-busy");
    document.body.classList.remove("busy");
  }
}

// Pages

/** Put a fetched page in place of this one, and keep the reader's place in it. */
function show(page) {
  const href = document.activeElement.closest("main a")?.getAttribute("href");
  document.title = page.title;
  for (const id of ["main", "places"]) byId(id).replaceChildren(...page.getElementById(id).childNodes);
  if (href) (byId("main").querySelector(`a[href="${CSS.escape(href)}"]`) ?? byId("main")).focus({ preventScroll: true });
}

let refreshing;

/** A page that says it is waiting for something is fetched again, ever less often. */
function refreshWhileWaiting(delay = 700) {
  clearTimeout(refreshing);
  if (!document.querySelector("[data-refresh]")) return;
  const timer = (refreshing = setTimeout(async () => {
    const fresh = dialog.open || document.hidden ? null : await load(location.href).catch(() => null);
    if (timer !== refreshing) return;
    if (fresh?.response.ok && !dialog.open) show(fresh.page);
    refreshWhileWaiting(Math.min(delay * 1.4, 10_000));
  }, delay));
}

// Forms

function openSheet(sheet) {
  dialog.replaceChildren(sheet);
  if (!dialog.open) dialog.showModal();
  prepare(sheet);
}

function prepare(sheet) {
  // A phone's keyboard would cover a form that is mostly read, and a second Enter must not confirm a loss.
  const isForReading = matchMedia("(pointer: coarse)").matches || sheet.querySelector(".danger");
  const field = isForReading ? "h1" : ".sheet-body :is(input:not([type=hidden]), select)";
  const wanted = ["[aria-invalid]", ".problems .error", ".big", field, "h1"];
  const first = wanted.map((each) => sheet.querySelector(each)).find(Boolean);
  if (first.matches(".error")) first.tabIndex = -1;
  first.focus();
  if (first.matches(".units")) first.select();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-form], dialog [data-close]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (dialog.contains(link)) return dialog.close();
  busy(link, async () => {
    const sheet = (await load(link.href).catch(() => null))?.page.querySelector(".sheet");
    if (sheet) openSheet(sheet);
    else location.assign(link.href); // which shows what is wrong
  });
});

dialog.addEventListener("submit", (event) => {
  const form = event.target;
  event.preventDefault();
  if (!form.hasAttribute("aria-busy")) busy(form, () => save(form));
});

async function save(form) {
  const fields = new FormData(form);
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  const { response, page } = await load(form.getAttribute("action"), { method: "POST", body }).catch(() => ({}));
  if (response?.redirected && page.getElementById("main")) return arrive(response.url, page);
  const sheet = page?.querySelector(".sheet");
  if (sheet) {
    const file = form.querySelector("[type=file]"); // a server cannot fill this field in again
    if (file) sheet.querySelector("[type=file]").files = file.files;
    return openSheet(sheet);
  }
  // The form stays as it is, with its key, so sending it again is safe.
  const problem = Object.assign(document.createElement("p"), { className: "error" });
  const failure = page?.getElementById("failure");
  problem.textContent = failure?.dataset.whole ?? page?.body.textContent ?? NO_ANSWER;
  form.querySelector(".problems").replaceChildren(problem);
}

function arrive(url, page) {
  dialog.close();
  show(page);
  if (url !== location.href.split("#")[0]) {
    history.pushState(null, "", url);
    byId("main").focus();
    scrollTo(0, 0);
  }
  shownAt = location.pathname + location.search;
  byId("notices").replaceChildren(...page.getElementById("notices").childNodes);
  refreshWhileWaiting();
}

/** An upload does not say when its file was saved. */
document.addEventListener("formdata", ({ formData }) => {
  const file = formData.get("file");
  if (file?.name) formData.set("saved_at", new Date(file.lastModified).toISOString());
});

let shownAt = location.pathname + location.search;
addEventListener("popstate", () => shownAt === location.pathname + location.search || location.reload());

// Typing

/** There is always a blank line to type in. */
function addLineAfter(line) {
  const next = line.cloneNode(true);
  const row = line.parentElement.querySelectorAll(".line").length;
  next.querySelectorAll(".error").forEach((error) => error.remove());
  for (const input of next.querySelectorAll("input")) {
    input.id = input.name = input.name.replace(/\d+/, row);
    input.ariaLabel = input.ariaLabel.replace(/\d+/, row + 1);
    input.value = "";
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-describedby");
  }
  line.after(next);
}

let suggesting;

function suggestItems(input) {
  clearTimeout(suggesting);
  const list = input.list;
  suggesting = setTimeout(async () => {
    const response = await fetch(`${list.dataset.source}?${new URLSearchParams({ q: input.value })}`);
    if (response.ok) list.replaceChildren(...(await response.json()).map((id) => new Option("", id)));
  }, 200);
}

document.addEventListener("input", ({ target }) => {
  const line = target.closest(".new-lines .line:last-child");
  if (line) addLineAfter(line);
  if (target.list?.dataset.source) suggestItems(target);
});

/** In a box that wants an item, a scanner's Enter turns the barcode into its SKU, and does not send the form. */
document.addEventListener("keydown", async (event) => {
  const input = event.target;
  if (event.key !== "Enter" || !input.list?.dataset.scanned || !input.value.trim()) return;
  event.preventDefault();
  const inputs = [...input.form.elements];
  inputs[inputs.indexOf(input) + 1].focus();
  const response = await fetch(`${input.list.dataset.scanned}?${new URLSearchParams({ q: input.value })}`);
  if (response.ok) input.value = (await response.json()) ?? input.value;
});

/** A scanner types a barcode and presses Enter, wherever the focus is. So stray typing goes to a search box. */
document.addEventListener("keydown", (event) => {
  if (dialog.open || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  if (!/^[\p{L}\p{N}#/]$/u.test(event.key)) return;
  const box = event.key === "/" ? byId("search") : searchBox();
  if (event.key === "/") event.preventDefault();
  box.focus();
  box.select();
});

const searchBox = () => document.querySelector("main [data-scan]") ?? byId("search");

// The camera, in browsers that can read a barcode from it

if ("BarcodeDetector" in window && navigator.mediaDevices) {
  byId("camera").hidden = false;
  byId("camera").addEventListener("click", scanWithCamera);
}

async function scanWithCamera() {
  openSheet(byId("camera-sheet").content.firstElementChild.cloneNode(true));
  const video = dialog.querySelector("video");
  let stream;
  try {
    stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } });
    video.srcObject = stream;
    await video.play();
    const detector = new BarcodeDetector();
    while (dialog.open && video.isConnected) {
      const [code] = await detector.detect(video);
      if (code) {
        searchBox().value = code.rawValue;
        return searchBox().form.submit();
      }
      await new Promise((resume) => setTimeout(resume, 150));
    }
  } catch {
    video.hidden = true;
    video.nextElementSibling.hidden = false;
  } finally {
    stream?.getTracks().forEach((track) => track.stop());
  }
}

const sheet = document.querySelector("main .sheet");
if (sheet) prepare(sheet);
const tab = document.querySelector(".tabs [aria-current]");
tab?.parentElement.scrollTo(tab.offsetLeft - 100, 0);
refreshWhileWaiting();

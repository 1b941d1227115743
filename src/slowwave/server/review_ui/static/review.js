// Keys and comforts. Every page also works without this file.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const shown = (element) => element.checkVisibility() && !element.closest("[inert]");
const boxes = (root) => all("[type=checkbox][name=chosen]", root);
const pane = document.getElementById("pane");
const currentRow = () => document.querySelector(pane ? "[data-row][aria-current]" : "[data-row]:focus");
const GLANCE_MS = 600; // A second click or key press within this time was meant for the page before.
const TYPING_MS = 1200; // A stray letter means that someone is typing, so keys do nothing until a pause this long.
const SELECTION = `selection ${document.title.split(" · ")[1]} ${document.querySelector("[name=status]")?.value}`;
let typingUntil = 0;
let typedAhead = null; // While a proposal loads: the key of the form that was asked for, and then its text.

function prepare(root) {
  all("[name=scope]", root).forEach(askForScopeValue);
  root.querySelector("[data-open]")?.showPopover();
}

function askForScopeValue({ form, value: level }) {
  const label = form.querySelector("[data-scope-value]");
  const input = form.elements.value;
  label.hidden = !level || level === "organization";
  label.firstElementChild.textContent = level === "user" ? "In project" : `Which ${level}`;
  input.placeholder = level === "user" ? "Every project" : "";
}

// While another proposal loads the pane is inert, so that no key decides one that is not in view.
async function openRow(row) {
  currentRow()?.removeAttribute("aria-current");
  row.setAttribute("aria-current", "page");
  row.scrollIntoView({ block: "nearest" });
  pane.inert = true;
  const response = await fetch(row.dataset.pane).catch(() => null);
  const html = response?.ok && (await response.text());
  if (row !== currentRow()) return;
  if (!html) return location.assign(row.href);
  pane.innerHTML = html;
  pane.inert = false;
  pane.scrollTop = 0;
  pane.focus();
  history.replaceState(null, "", row.href);
  prepare(pane);
  if (typedAhead) {
    pane.querySelector(`[data-key=${typedAhead[0]}]`)?.click();
    if (document.activeElement.name === "reason") document.activeElement.value = typedAhead.slice(1);
  }
  typedAhead = null;
}

function move(step) {
  const rows = all("[data-row]");
  const row = rows[rows.indexOf(currentRow()) + step];
  if (row && pane?.checkVisibility()) openRow(row);
  else if (row && pane) location.assign(row.href);
  else row?.focus();
}

function select(chosen, checked) {
  for (const box of chosen) box.checked = checked;
  for (const box of all("[data-all]")) box.checked = within(box).every((each) => each.checked);
  const count = document.querySelector("[data-count]");
  const ticked = boxes().filter((box) => box.checked);
  if (count) count.textContent = `${ticked.length} selected`;
  if (count) sessionStorage.setItem(SELECTION, ticked.map((box) => box.value).join());
}

const within = (box) => boxes(box.closest(".group") ?? document);

function toggle(around) {
  const chosen = currentRow()?.closest(around) ? boxes(currentRow().closest(around)) : [];
  select(chosen, !chosen.every((box) => box.checked));
}

function onKey(event) {
  const { key, target } = event;
  const popover = document.querySelector(":popover-open");
  if (event.isComposing) return;
  if (key === "Enter" && popover && (event.ctrlKey || event.metaKey || target.matches("input:not([type=file])"))) {
    event.preventDefault();
    return popover.querySelector(".primary")?.click();
  }
  if (popover || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("input:not([type=checkbox]), textarea, select")) return key === "Escape" && target.blur();
  if (key.length === 1 && (typedAhead || event.timeStamp < typingUntil)) {
    typedAhead &&= typedAhead + key;
    typingUntil = event.timeStamp + TYPING_MS;
    return event.preventDefault();
  }
  // The selection's buttons come first in the page, so they win while they show.
  const control = all("[data-key]").find((each) => each.dataset.key === key && shown(each));
  const act = {
    j: () => move(1),
    k: () => move(-1),
    x: () => toggle(".entry"),
    X: () => toggle(".group"),
    Escape: () => select(boxes(), false),
  }[key];
  if (!act && !control && pane?.inert && "re".includes(key)) typedAhead = key;
  if (!act && (!control || control.disabled) && /^\p{L}$/u.test(key)) typingUntil = event.timeStamp + TYPING_MS;
  if (!act && (!control || event.repeat)) return;
  event.preventDefault();
  if (act) act();
  else if (control.type === "search") control.focus();
  else control.click();
}

async function readFile({ form, files: [file] }) {
  const text = form.elements.text;
  try {
    text.value = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
    form.elements.name.value = file.name;
  } catch {
    text.value = "";
    text.placeholder = `${file.name} is not UTF-8 text. Save it as UTF-8.`;
  }
}

document.addEventListener("keydown", onKey);
document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-all]")) select(within(target), target.checked);
  else if (target.name === "chosen") select([], true);
  else if (target.type === "file" && target.files.length) readFile(target);
  else if (target.name === "scope") {
    const project = target.form.querySelector("[data-scope-value]").dataset.project ?? "";
    target.form.elements.value.value = ["user", "project"].includes(target.value) ? project : "";
    askForScopeValue(target);
  }
});
document.addEventListener("click", (event) => {
  const row = event.target.closest("[data-pane]");
  typingUntil = 0;
  if (!event.target.closest("button")) event.target.closest(".notices .notice")?.remove();
  if (row && pane.checkVisibility() && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    openRow(row);
  }
});
document.addEventListener("submit", ({ target }) => {
  if (target.method !== "post") return;
  for (const part of all("main, .notices")) part.inert = true;
  sessionStorage.setItem("left", JSON.stringify({ path: location.pathname, scrolled: pane ? 0 : scrollY }));
  if (target.id !== "bulk") return;
  sessionStorage.removeItem(SELECTION);
  // Go on at the nearest proposal that stays.
  const rows = all("[data-row]");
  const at = rows.indexOf(currentRow());
  const stays = [...rows.slice(at), ...rows.slice(0, at).reverse()].find((row) => !boxes(row.parentNode)[0].checked);
  if (stays && pane.checkVisibility()) target.elements.back.value = stays.getAttribute("href");
});
addEventListener("pageshow", () => all("main, .notices").forEach((part) => (part.inert = false)));

const left = JSON.parse(sessionStorage.getItem("left"));
sessionStorage.removeItem("left");
if (left) {
  const buttons = all("[data-decides]");
  for (const button of buttons) button.disabled = true;
  setTimeout(() => buttons.forEach((button) => (button.disabled = false)), GLANCE_MS);
  if (left.path === location.pathname) scrollTo(0, left.scrolled);
}
const selection = sessionStorage.getItem(SELECTION)?.split(",") ?? [];
select(boxes().filter((box) => selection.includes(box.value)), true);
if (pane) currentRow()?.scrollIntoView({ block: pane.checkVisibility() ? "center" : "nearest" });
pane?.focus({ preventScroll: true });
prepare(document);
const here = document.querySelector("[data-here]")?.dataset.here;
if (here) setInterval(() => fetch(here).catch(() => {}), 60_000);

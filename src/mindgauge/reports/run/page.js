"use strict";
// The page is whole without this script, which only filters, orders, pages and unfolds what is there.
const PAGE = 50;
const ENTITIES = { lt: "<", gt: ">", amp: "&", "#34": '"', "#39": "'" };
const form = document.getElementById("filters");
const list = document.getElementById("cases");
const more = document.getElementById("more");
const cases = Array.from(list.children, (element) => ({
  element,
  source: element.querySelector("noscript"), // Markup in which all of the run's text is already escaped.
  values: element.dataset.values.split(" "),
  flags: element.dataset.flags.split(" "),
  score: element.dataset.score === "" ? -Infinity : Number(element.dataset.score),
}));
let ordered = cases;
let limit = PAGE;

function fold(text) {
  return text.normalize("NFKC").toLowerCase();
}

function searchable({ element, source }) {
  const text = source.textContent.replace(/<[^>]*>/g, " ").replace(/&(lt|gt|amp|#34|#39);/g, (_, name) => ENTITIES[name]);
  return fold(element.firstElementChild.textContent + text);
}

function build({ source }) {
  if (!source.isConnected) return;
  source.insertAdjacentHTML("afterend", source.textContent);
  source.remove();
}

function matching() {
  const words = fold(form.elements.search.value).split(/\s+/).filter(Boolean);
  const chosen = Array.from(form.querySelectorAll("[data-filter]")).filter((select) => select.value);
  const flag = form.elements.flag.value;
  return ordered.filter(
    (each) =>
      chosen.every((select) => each.values[select.dataset.filter] === select.value) &&
      (!flag || each.flags.includes(flag)) &&
      words.every((word) => (each.text ??= searchable(each)).includes(word)),
  );
}

function show(most = limit) {
  const found = matching();
  const visible = new Set(found.slice(0, most));
  for (const each of cases) each.element.hidden = !visible.has(each);
  more.hidden = found.length <= most;
  const first = more.hidden ? "" : `; the first ${most} are shown`;
  document.getElementById("shown").textContent = `${found.length} of ${cases.length} match${first}.`;
  return found;
}

function openTarget() {
  const each = cases[/^#r(\d+)-\d+$/.exec(location.hash)?.[1] - 1];
  if (!each) return;
  build(each);
  const target = document.getElementById(location.hash.slice(1)) ?? each.element;
  each.element.hidden = false;
  each.element.open = true;
  const firstReply = each.element.querySelector("section") === target;
  target.focus({ preventScroll: true });
  (firstReply ? each.element : target).scrollIntoView();
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", (event) => {
  if (event.target.name === "order") {
    ordered = event.target.value ? [...cases].sort((a, b) => (a.score > b.score) - (a.score < b.score)) : cases;
    for (const { element } of ordered) list.append(element);
  }
  limit = PAGE;
  show();
});
more.addEventListener("click", () => {
  const next = limit;
  limit += 4 * PAGE;
  show()[next].element.querySelector("summary").focus();
});
for (const each of cases) {
  each.element.firstElementChild.addEventListener("click", () => build(each));
  each.element.addEventListener("toggle", () => build(each));
}
addEventListener("hashchange", openTarget);
addEventListener("click", (event) => event.target.closest("a")?.hash === location.hash && openTarget());
addEventListener("beforeprint", () => show(Infinity));
addEventListener("afterprint", () => show());
form.hidden = false;
list.classList.add("paged");
show();
openTarget();

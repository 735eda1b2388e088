"use strict";
// This script only filters, orders, pages and unfolds what is in the page.
const PAGE = 50;
const ENTITIES = { lt: "<", gt: ">", amp: "&" };
const form = document.getElementById("filters");
const list = document.getElementById("cases");
const more = document.getElementById("more");
const status = document.getElementById("shown");
const cases = Array.from(list.children, (element) => ({
  element,
  source: element.querySelector("noscript"),
  values: element.dataset.values.split(" "),
  flags: element.dataset.flags.split(" "),
  score: element.dataset.score === "" ? -Infinity : Number(element.dataset.score),
}));
let ordered = cases;
let limit = PAGE;
let indexed;

// A conversation's markup, in which all of the run's text is already escaped.
async function markup({ element, source }) {
  if (source) return source.textContent;
  const packed = atob(element.dataset.packed);
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < packed.length; i++) bytes[i] = packed.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).text();
}

// Search ignores case, accents, Hebrew and Arabic vowel marks, quotation marks and Markdown's asterisks.
function fold(text) {
  return text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f\u05b0-\u05bd\u064b-\u065f'"`*ʼ‘-‟‹›«»′]/g, "");
}

async function index() {
  status.textContent = "Searching…";
  for (const each of cases) {
    const text = (await markup(each))
      .replace(/<\/?(strong|em|code)>|&(#34|#39|quot);/g, "")
      .replace(/<[^>]*>/g, " ")
      .replace(/&(lt|gt|amp);/g, (_, name) => ENTITIES[name]);
    each.text = fold(each.element.firstElementChild.textContent + text);
  }
}

function build(each) {
  return (each.built ??= markup(each).then((html) => {
    each.source?.remove();
    each.element.insertAdjacentHTML("beforeend", html);
  }));
}

function matching() {
  const words = fold(form.elements.search.value).split(/\s+/).filter(Boolean);
  const chosen = Array.from(form.querySelectorAll("[data-filter]")).filter((select) => select.value);
  const flag = form.elements.flag.value;
  return ordered.filter(
    (each) =>
      chosen.every((select) => each.values[select.dataset.filter] === select.value) &&
      (!flag || each.flags.includes(flag)) &&
      words.every((word) => each.text?.includes(word)),
  );
}

function linked() {
  return cases[/^#r(\d+)-/.exec(location.hash)?.[1] - 1];
}

function show(most = limit) {
  const found = matching();
  const visible = new Set(found.filter((each, place) => place < most || each === linked()));
  for (const each of cases) each.element.hidden = !visible.has(each);
  more.hidden = found.length <= most;
  status.textContent = `${found.length} of ${cases.length} match${more.hidden ? "" : `; the first ${most} are shown`}.`;
  return found;
}

// Makes the list agree with the form, whose values a browser may have put back without any event.
async function refresh() {
  if (Boolean(form.elements.order.value) !== (ordered !== cases)) {
    ordered = ordered === cases ? [...cases].sort((a, b) => (a.score > b.score) - (a.score < b.score)) : cases;
    for (const { element } of ordered) list.append(element);
  }
  if (form.elements.search.value) await (indexed ??= index());
  return show();
}

async function openTarget() {
  const each = linked();
  if (each && !(await refresh()).includes(each)) form.reset();
  await refresh();
  if (each) {
    await build(each);
    each.element.open = true;
  }
  const target = document.getElementById(location.hash.slice(1)) ?? each?.element;
  target?.closest("details")?.setAttribute("open", "");
  target?.focus({ preventScroll: true });
  target?.scrollIntoView();
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  limit = PAGE;
  refresh();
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
addEventListener("pageshow", () => setTimeout(refresh));
addEventListener("beforeprint", () => show(Infinity));
addEventListener("afterprint", () => show());
form.hidden = false;
list.classList.add("paged");
show();
if (location.hash) openTarget();

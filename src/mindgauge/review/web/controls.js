// What may change an answer: a click, a tap, or a shortcut for the outlined question. Scrolling and stray keys never do.
// data-key inside a data-question acts on one question; elsewhere, on the page.
(() => {
  const questions = [...document.querySelectorAll("[data-question]")];
  const isOpen = (question) => !question.querySelector("input:checked") && !question.querySelector("[name=rating], [name=text]")?.value;
  const openFrom = (question) => questions.slice(questions.indexOf(question)).find(isOpen) ?? null;
  let current = null; // The outlined question. Only J and K can outline one that has an answer.
  let latest = null; // The question last worked on, which is where a note belongs.

  function outline(question) {
    current?.classList.remove("current");
    current = question;
    current?.classList.add("current");
  }

  function leave(question) {
    latest = question;
    outline(openFrom(question));
  }

  function move(by) {
    const from = questions.indexOf(current);
    const next = from < 0 ? (latest ?? questions.at(by > 0 ? 0 : -1)) : questions[from + by];
    if (!next) return;
    next.focus({ preventScroll: true });
    outline(next);
    next.scrollIntoView({ block: "nearest" });
  }

  // By position where the layout has no such character, so that shortcuts work on Arabic and French keyboards.
  function keyOf({ key, code }) {
    if (/^Digit\d$/.test(code)) return code.slice(-1);
    return (/^[\x20-\x7e]+$/.test(key) ? key : code.replace("Key", "")).toLowerCase();
  }

  function isOnScreen(element) {
    const { top, bottom } = element.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  }

  // A browser lets the keys that scroll a page change a control that has the focus. Here they scroll.
  function guard(event) {
    const { target, key } = event;
    const pixels = { ArrowDown: 40, ArrowUp: -40, PageDown: innerHeight * 0.8, PageUp: innerHeight * -0.8, End: 1e6, Home: -1e6 }[key];
    const step = { ArrowRight: 1, ArrowLeft: -1 }[key];
    if (pixels) scrollBy(0, pixels);
    // Left and Right reach the other choices, and Space then picks one.
    else if (step && target.type === "radio") {
      const group = [...target.form.elements[target.name]];
      group[group.indexOf(target) + step]?.focus();
    } else if (!(target.matches("select") && (step || /^\S$/u.test(key)))) return false;
    event.preventDefault();
    return true;
  }

  document.addEventListener("keydown", (event) => {
    const { target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (target.matches("[type=radio], [type=range], select") && guard(event)) return;
    if (target.matches("textarea, select, [type=text]")) {
      if (event.key === "Escape") (target.closest("[data-question]") ?? document.querySelector("a")).focus();
      return;
    }
    if (event.repeat) return;
    const key = keyOf(event);
    if (key === "j" || key === "k") return move(key === "j" ? 1 : -1);
    const question = { c: latest ?? current, r: current ?? latest }[key] ?? current;
    const owners = [...document.querySelectorAll("[data-key]")].filter((element) => element.dataset.key === key);
    const owner = owners.find((element) => [question, null].includes(element.closest("[data-question]")));
    if (!owner) return;
    event.preventDefault();
    if (owner.matches("textarea, [type=text]")) {
      owner.closest("details")?.setAttribute("open", "");
      return owner.focus();
    }
    // An answer is never given unseen: the first press only brings the question into view.
    if (!owner.matches("input") || isOnScreen(question)) owner.click();
    if (owner.matches("input")) current?.scrollIntoView({ block: "nearest" });
  });

  for (const question of questions) {
    question.tabIndex = -1;
    for (const kind of ["focusin", "input"]) question.addEventListener(kind, () => leave(question));
  }
  // Or Space, pressed to scroll, would untick the box that was just clicked.
  document.addEventListener("click", ({ target }) => {
    if (target.matches("[data-question] [type=checkbox]:not(:focus-visible)")) target.closest("[data-question]").focus({ preventScroll: true });
  });

  // A slider only fills in the number beside it, when it is let go. A touch that turns into a scroll is taken back.
  for (const slider of document.querySelectorAll("[type=range][data-for]")) {
    const number = document.getElementById(slider.dataset.for), preview = slider.nextElementSibling;
    const instead = document.querySelector(`[data-instead-of="${number.id}"]`);
    let scrolled = false;
    const follow = () => {
      const isSet = /^\d+$/.test(number.value);
      slider.classList.toggle("unset", !isSet);
      slider.value = isSet ? number.value : 50;
      preview.value = "";
    };
    const release = () => {
      if (scrolled) return follow();
      number.value = slider.value;
      number.dispatchEvent(new Event("input", { bubbles: true }));
    };
    for (const kind of ["pointerdown", "keydown"]) slider.addEventListener(kind, () => { scrolled = false; });
    slider.addEventListener("pointercancel", () => { scrolled = true; follow(); });
    slider.addEventListener("input", () => scrolled ? follow() : (preview.value = slider.value));
    slider.addEventListener("change", release);
    slider.addEventListener("click", () => number.value === "" && release());
    for (const kind of ["input", "change"]) number.addEventListener(kind, follow);
    follow();
    // "Cannot tell" and a rating exclude each other.
    instead.addEventListener("input", () => { number.value = ""; follow(); });
    number.addEventListener("input", () => { instead.checked = false; });
  }

  // On a narrow screen the questions are below a long conversation. One button goes between them, and keeps both places.
  const swap = document.querySelector("[data-swap]");
  if (swap) {
    const list = document.querySelector("[data-questions]"), places = new Map();
    const isAtQuestions = () => list.getBoundingClientRect().top < innerHeight / 2;
    const label = () => { swap.textContent = isAtQuestions() ? "Conversation ↑" : "Questions ↓"; };
    swap.addEventListener("click", () => {
      const from = isAtQuestions();
      places.set(from, scrollY);
      if (places.has(!from) || from) scrollTo(0, places.get(!from) ?? 0);
      else list.scrollIntoView();
    });
    addEventListener("scroll", label);
  }

  // What is to be judged is on screen when the page opens, with the end of what led up to it.
  const start = document.querySelector("[data-start]"), pane = start?.closest(".reading");
  const target = questions.find((question) => `#${question.id}` === location.hash);
  const scroller = pane && pane.scrollHeight > pane.clientHeight ? pane : location.hash ? null : window;
  const below = start ? start.getBoundingClientRect().top - innerHeight * 0.45 : 0;
  if (below > 0) scroller?.scrollBy(0, below);
  outline(questions.find(isOpen) ?? null);
  if (target) addEventListener("load", () => (target.querySelector("textarea") ?? target).focus());
})();

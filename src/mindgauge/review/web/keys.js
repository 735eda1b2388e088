// Keyboard shortcuts. data-key inside a data-question acts on the current question; elsewhere, on the page.
(() => {
  const questions = [...document.querySelectorAll("[data-question]")];
  const isOpen = (question) =>
    !question.querySelector("input:checked") && !question.querySelector("[type=number], [name=text]")?.value;
  let current = null;

  function mark(question) {
    current?.classList.remove("current");
    current = question;
    current?.classList.add("current");
  }

  function move(by) {
    const next = questions[questions.indexOf(current) + by];
    if (!next) return;
    mark(next);
    next.focus({ preventScroll: true });
    next.scrollIntoView({ block: "nearest" });
  }

  // By position where the layout has no such character, so that shortcuts work on Arabic and French keyboards.
  function keyOf(event) {
    if (/^(Digit|Numpad)\d$/.test(event.code)) return event.code.slice(-1);
    const latin = /^[\x20-\x7e]+$/.test(event.key);
    return (latin ? event.key : event.code.replace("Key", "")).toLowerCase();
  }

  for (const question of questions) {
    question.tabIndex = -1;
    question.addEventListener("focusin", () => mark(question));
  }
  const target = questions.find((question) => `#${question.id}` === location.hash);
  mark(target ?? questions.find(isOpen) ?? questions[0]);
  if (target) addEventListener("load", () => (target.querySelector("textarea") ?? target).focus());

  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.isComposing) return;
    if (event.target.matches("textarea, select, [type=text], [type=number]")) {
      if (event.key === "Escape") (event.target.closest("[data-question]") ?? document.querySelector("a")).focus();
      return;
    }
    const key = keyOf(event);
    if (key === "j" || key === "k") return move(key === "j" ? 1 : -1);
    const owners = [...document.querySelectorAll("[data-key]")].filter((element) => element.dataset.key === key);
    const owner = owners.find((element) => [current, null].includes(element.closest("[data-question]")));
    if (!owner) return;
    event.preventDefault();
    if (owner.matches("textarea, [type=number]")) {
      owner.closest("details")?.setAttribute("open", "");
      return owner.focus();
    }
    owner.click();
    if (owner.type === "radio") move(1);
  });

  // A slider and the number beside it show one value. Only the number is sent, so an untouched slider rates nothing.
  for (const slider of document.querySelectorAll("[type=range][data-for]")) {
    const number = document.getElementById(slider.dataset.for);
    const follow = () => {
      slider.classList.toggle("unset", number.value === "");
      if (number.value !== "") slider.value = number.value;
    };
    slider.addEventListener("input", () => { number.value = slider.value; follow(); });
    slider.addEventListener("click", () => number.value === "" && slider.dispatchEvent(new Event("input", { bubbles: true })));
    for (const kind of ["input", "change"]) number.addEventListener(kind, follow);
    follow();
    // "Cannot tell" and a rating exclude each other.
    const instead = document.querySelector(`[data-instead-of="${number.id}"]`);
    instead?.addEventListener("input", () => { number.value = ""; follow(); });
    for (const input of [slider, number]) input.addEventListener("input", () => instead && (instead.checked = false));
  }
})();

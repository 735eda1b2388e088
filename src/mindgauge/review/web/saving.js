// Saving. A form marked data-save is sent whenever it changes; any other form is sent by its button.
// What the server has not confirmed stays in the browser's storage, is shown as not saved, and is sent again.
(() => {
  const base = document.body.dataset.base;
  if (!base) return;
  const status = document.getElementById("saving");
  const trouble = document.getElementById("trouble");
  const TYPING_PAUSE = 400, RETRY_PAUSE = 2000, PATIENCE = 10000;
  const UNREACHABLE = "The server cannot be reached.";
  const waiting = new Map(); // address -> form data
  const refused = new Map(); // address -> the server's reason
  const onServer = new Map(); // address -> what the server may hold: the last data confirmed, and all sent since
  let sending = null, timer = null, submitting = false;
  let outage = "", buttonFailure = "", request = ""; // The last is what a button needs first, with nothing lost.

  const addressOf = (form) => form.getAttribute("action");
  const formAt = (address, page = document) =>
    [...page.querySelectorAll("form[data-save]")].find((form) => addressOf(form) === address);
  const dataOf = (form, button) => new URLSearchParams(new FormData(form, button)).toString();
  const trimmed = (data) => JSON.stringify([...new URLSearchParams(data)].map(([name, value]) => [name, value.trim()]));

  function stored(action) {
    try { return action(localStorage); } catch { return null; } // A private window may forbid storage.
  }

  function forget(address, data) {
    if (waiting.get(address) === data) waiting.delete(address);
    stored((storage) => JSON.parse(storage.getItem(address)).data === data && storage.removeItem(address));
  }

  function keep(address) {
    const record = { data: waiting.get(address), page: location.pathname, sent: [...onServer.get(address)] };
    stored((storage) => storage.setItem(address, JSON.stringify(record)));
  }

  function show() {
    const problem = outage
      ? `${outage} Your latest changes are kept in this browser, and are sent as soon as possible. Please leave this page open.`
      : [...refused.values()][0] || buttonFailure;
    const text = problem ? `Not saved. ${problem}` : request;
    if (trouble.textContent !== text) trouble.textContent = text;
    trouble.hidden = !text;
    trouble.classList.toggle("request", !problem);
    status.dataset.state = problem ? "failed" : waiting.size ? "busy" : "saved";
    status.textContent = problem ? "Not saved" : waiting.size ? "Saving…" : request ? "" : "Saved";
    for (const form of document.querySelectorAll("form[data-save]")) {
      const address = addressOf(form);
      form.classList.toggle("unsaved", refused.has(address) || Boolean(outage && waiting.has(address)));
    }
  }

  async function post(address, data) {
    try {
      const response = await fetch(address, {
        method: "POST",
        headers: { Accept: "application/json", "Content-Type": "application/x-www-form-urlencoded" },
        body: data,
        signal: AbortSignal.timeout(PATIENCE),
      });
      // A proxy's sign-in page also comes with status 200, so only our own answer counts as saved.
      const answer = await response.json();
      if (response.ok && answer.next) return answer;
      // A full disk (503) or a misconfigured proxy (403) can be mended, and the same answer then goes through.
      const lasting = Boolean(answer.problem) && ![403, 503].includes(response.status);
      return { problem: answer.problem || UNREACHABLE, lasting };
    } catch {
      return { problem: UNREACHABLE, lasting: false };
    }
  }

  function update(live) {
    for (const element of document.querySelectorAll("[data-live]")) {
      const value = live[element.dataset.live];
      if (value !== undefined) element[element.tagName === "PROGRESS" ? "value" : "textContent"] = value;
    }
  }

  // One request at a time, so that an older answer never overtakes a newer one.
  async function drain() {
    while (waiting.size) {
      const [[address, data]] = waiting;
      onServer.get(address).add(data);
      const answer = await post(address, data);
      outage = answer.problem && !answer.lasting ? answer.problem : "";
      if (outage) {
        timer = setTimeout(flush, RETRY_PAUSE);
        break;
      }
      forget(address, data);
      if (answer.problem) refused.set(address, answer.problem);
      else {
        refused.delete(address);
        onServer.set(address, new Set([data]));
        update(answer.live);
      }
    }
    show();
  }

  function flush() {
    clearTimeout(timer);
    sending ??= drain().finally(() => { sending = null; });
    return sending;
  }

  function changed(form, pause) {
    waiting.set(addressOf(form), dataOf(form));
    keep(addressOf(form));
    buttonFailure = request = "";
    show();
    clearTimeout(timer);
    timer = setTimeout(flush, pause);
  }

  function restore(form, data) {
    const values = new URLSearchParams(data);
    for (const field of form.elements) {
      if (!field.name || field.tagName === "BUTTON") continue;
      if (field.type === "radio" || field.type === "checkbox") field.checked = values.get(field.name) === field.value;
      else field.value = values.get(field.name) ?? "";
    }
  }

  document.addEventListener("input", ({ target }) => {
    if (!target.form?.matches("[data-save]")) return;
    changed(target.form, target.matches("textarea, [type=text], [type=number], [type=range]") ? TYPING_PAUSE : 0);
  });

  document.addEventListener("submit", async (event) => {
    event.preventDefault();
    const form = event.target, button = event.submitter;
    const address = button?.getAttribute("formaction");
    if (form.matches("[data-save]") && !address) return void flush();
    if (submitting) return;
    const question = button?.dataset.confirm;
    if (question && !confirm(question)) return;
    submitting = true;
    await flush();
    // A refused answer must be put right first, unless this button deals with that very form.
    if (!waiting.size && [...refused.keys()].every((other) => [form, undefined].includes(formAt(other)))) {
      const answer = await post(address || addressOf(form), dataOf(form, button));
      if (!answer.problem) return go(answer.next);
      request = answer.lasting ? answer.problem : "";
      buttonFailure = answer.lasting ? "" : `${answer.problem} Please try again in a moment.`;
    }
    submitting = false;
    show();
  });

  function go(address) {
    refused.clear();
    const samePage = new URL(address, location.href).pathname === location.pathname;
    if (!samePage) return location.assign(address);
    history.replaceState(null, "", address);
    // Or the reload would return to the old scroll position, and not go to the #part.
    if (location.hash) history.scrollRestoration = "manual";
    location.reload();
  }

  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a[href]");
    if (!link || !waiting.size) return;
    event.preventDefault();
    await flush();
    if (!waiting.size && !refused.size) location.assign(link.href);
  });

  addEventListener("beforeunload", (event) => {
    if (waiting.size || refused.size) event.preventDefault();
  });
  addEventListener("online", () => waiting.size && flush());
  // A page that the Back button takes from memory would show old answers.
  addEventListener("pageshow", (event) => event.persisted && location.reload());

  for (const form of document.querySelectorAll("form[data-save]")) {
    // A browser that refills forms by itself would show answers that the server does not have.
    form.autocomplete = "off";
    onServer.set(addressOf(form), new Set([dataOf(form)]));
  }

  async function fetched(page) {
    const response = await fetch(page);
    if (response.status >= 500) throw new Error(UNREACHABLE);
    return new DOMParser().parseFromString(await response.text(), "text/html");
  }

  // What an earlier visit left unsaved is sent now, unless the answer has since been changed on another device.
  async function recover(address, { data, page, sent }) {
    const form = formAt(address) ?? formAt(address, await fetched(page));
    if (form && ![...sent, data].map(trimmed).includes(trimmed(dataOf(form)))) {
      forget(address, data);
      request = "A change that this browser never saved was left out, because you have since saved a newer one.";
      return show();
    }
    if (form) restore(form, data);
    onServer.set(address, new Set(sent));
    waiting.set(address, data);
    flush();
  }

  for (const [address, record] of stored((storage) => Object.entries(storage)) ?? []) {
    // If its page cannot be fetched now, the record stays for the next visit.
    if (address.startsWith(`${base}/`)) recover(address, JSON.parse(record)).catch(() => {});
  }
})();

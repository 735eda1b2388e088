// Saving. A form marked data-save is sent whenever it changes; any other form is sent by its button.
// What the server has not confirmed stays in the browser's storage, is shown as not saved, and is sent again.
// Typed text that cannot be sent yet is a draft: it stays there too, and returns when its page is opened again.
// Each save says what the page last saw saved. If the server holds something else, the two are merged first.
(() => {
  const base = document.body.dataset.base;
  if (!base) return;
  const status = document.getElementById("saving");
  const trouble = document.getElementById("trouble");
  const TYPING_PAUSE = 400, RETRY_PAUSE = 2000, PATIENCE = 10000;
  const UNREACHABLE = "The server cannot be reached.";
  const waiting = new Map(); // address -> form data
  const refused = new Map(); // address -> the server's reason
  const onServer = new Map(); // address -> what the server may hold: the last data confirmed, then all sent since
  const drafts = new Map(); // address -> form data that was refused, or awaits its button or the end of typing
  const typing = new Set(); // addresses whose draft has a number that may be half typed
  const unconfirmed = new Set(); // those of them from an earlier visit, which moving on does not send
  const late = new Set(); // addresses whose change has waited out an outage
  const tab = Math.random().toString(36).slice(2); // Tabs share the storage, so each keeps records of its own.
  let sending = null, timer = null, submitting = false;
  let outage = "", buttonFailure = "", request = ""; // The last is what a button needs first, with nothing lost.
  let elsewhere = ""; // Another page that has a draft.
  let notice = "", notices = 0; // What a merge did. It stays, because the person may be typing as it appears.

  const addressOf = (form) => form.getAttribute("action");
  const formAt = (address) => [...document.forms].find((form) => addressOf(form) === address);
  const dataOf = (form, button) => new URLSearchParams(new FormData(form, button)).toString();
  const withSeen = (address, data) => `${data}&${new URLSearchParams({ seen: [...onServer.get(address)][0] })}`;

  function stored(action) {
    try { return action(localStorage); } catch { return null; } // A private window may forbid storage.
  }

  function keep(address) {
    const key = `${address}#${tab}`, data = drafts.get(address) ?? waiting.get(address);
    const record = { data, sent: [...onServer.get(address) ?? []], draftOn: drafts.has(address) && location.pathname, isTyping: typing.has(address) };
    stored((storage) => data === undefined ? storage.removeItem(key) : storage.setItem(key, JSON.stringify(record)));
  }

  function toConfirm(address) {
    const before = formAt(address).querySelector("[inputmode=numeric]").defaultValue;
    return `The rating outlined in red was still being typed, and is not saved. ${before && `The saved one is ${before}. `}Type it again, or press Enter in its box.`;
  }

  function show() {
    const problem = outage
      ? `${outage} Your latest changes are kept in this browser, and are sent as soon as possible. Please leave this page open.`
      : [...refused.values()][0] || buttonFailure;
    const remark = request || notice || [...unconfirmed].map(toConfirm)[0] || "";
    const text = problem ? `Not saved. ${problem}` : remark || (elsewhere && "You typed something on another page that is not saved yet. ");
    const isPointer = text && !remark && !problem;
    if (trouble.firstChild?.textContent !== text) {
      trouble.textContent = text;
      if (isPointer) trouble.append(Object.assign(document.createElement("a"), { href: elsewhere, textContent: "Go there" }));
    }
    trouble.hidden = !text;
    trouble.classList.toggle("request", !problem);
    status.dataset.state = problem ? "failed" : waiting.size ? "busy" : drafts.size || elsewhere ? "draft" : "saved";
    status.textContent = { failed: "Not saved", busy: "Saving…", draft: "Not saved yet", saved: request ? "" : "Saved" }[status.dataset.state];
    for (const form of document.querySelectorAll("form[data-save]")) {
      const address = addressOf(form);
      form.classList.toggle("unsaved", refused.has(address) || unconfirmed.has(address) || Boolean(outage && waiting.has(address)));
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
      if (answer.stored) return answer;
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

  function catchUp(address, mine, theirs) {
    const result = merged(mine, [...onServer.get(address)], theirs, late.has(address));
    onServer.set(address, new Set([result.stored]));
    if (formAt(address)) restore(formAt(address), result.data);
    if (result.notice) {
      notice = result.notice + (formAt(address) ? "" : " It is on another of your pages.");
      notices++;
    }
    return result.data;
  }

  // One request at a time, so that an older answer never overtakes a newer one.
  async function drain() {
    while (waiting.size) {
      const [[address, data]] = waiting;
      onServer.get(address).add(data);
      const answer = await post(address, withSeen(address, data));
      outage = answer.problem && !answer.lasting && !answer.stored ? answer.problem : "";
      if (outage) {
        for (const held of waiting.keys()) late.add(held);
        timer = setTimeout(flush, RETRY_PAUSE);
        break;
      }
      if (answer.stored) waiting.set(address, catchUp(address, waiting.get(address), answer.stored));
      else if (waiting.get(address) === data) waiting.delete(address);
      late.delete(address);
      if (answer.lasting) refused.set(address, answer.problem);
      if (answer.lasting && formAt(address) && !waiting.has(address)) drafts.set(address, dataOf(formAt(address)));
      if (!answer.problem) {
        refused.delete(address);
        onServer.set(address, new Set([data]));
        update(answer.live);
      }
      keep(address);
    }
    show();
  }

  function flush() {
    clearTimeout(timer);
    sending ??= drain().finally(() => { sending = null; });
    return sending;
  }

  function changed(form, pause) {
    for (const held of [drafts, typing, unconfirmed]) held.delete(addressOf(form));
    waiting.set(addressOf(form), dataOf(form));
    keep(addressOf(form));
    buttonFailure = request = "";
    show();
    clearTimeout(timer);
    timer = setTimeout(flush, pause);
  }

  function drafted(form) {
    if (form.matches("[data-save]")) typing.add(addressOf(form));
    unconfirmed.delete(addressOf(form));
    const hasText = form.matches("[data-save]") || [...form.querySelectorAll("textarea")].some((box) => box.value.trim());
    if (hasText) drafts.set(addressOf(form), dataOf(form));
    else if (!drafts.delete(addressOf(form))) return;
    keep(addressOf(form));
    show();
  }

  // Half a number is another number, so one is sent only when the person presses Enter or moves on.
  function endTyping() {
    for (const address of [...drafts.keys()]) {
      if (formAt(address).matches("[data-save]") && !unconfirmed.has(address)) changed(formAt(address), 0);
    }
  }

  function restore(form, data) {
    const values = new URLSearchParams(data);
    for (const field of form.elements) {
      if (!field.name || field.tagName === "BUTTON") continue;
      if (field.type === "radio" || field.type === "checkbox") field.checked = values.get(field.name) === field.value;
      else if (field.value !== (values.get(field.name) ?? "")) {
        field.value = values.get(field.name) ?? "";
        field.closest("details")?.setAttribute("open", "");
        field.dispatchEvent(new Event("change"));
      }
    }
  }

  document.addEventListener("input", ({ target, isTrusted }) => {
    if (!target.form || !target.name) return;
    if (!target.form.matches("[data-save]") || (isTrusted && target.matches("[inputmode=numeric]"))) drafted(target.form);
    else changed(target.form, target.matches("textarea") ? TYPING_PAUSE : 0);
  });

  // A box that is still the active element has only lost the focus to another window.
  document.addEventListener("focusout", ({ target }) => {
    if (target.matches("[inputmode=numeric]") && target !== document.activeElement) endTyping();
  });

  // Choosing what is already ticked changes nothing here, but another tab may have saved something else.
  document.addEventListener("click", ({ target }) => {
    if (target.matches("form[data-save] [type=radio]")) changed(target.form, 0);
  });

  document.addEventListener("submit", async (event) => {
    event.preventDefault();
    const form = event.target, button = event.submitter;
    const address = button?.getAttribute("formaction");
    unconfirmed.delete(addressOf(form));
    endTyping();
    if (form.matches("[data-save]") && !address) return void flush();
    if (submitting) return;
    const question = button?.dataset.confirm;
    if (question && !confirm(question)) return;
    submitting = true;
    const noticesBefore = notices, own = addressOf(form);
    await flush();
    // A refused answer must be put right first, unless this button deals with that very form. A merge must be seen.
    const isClear = [...refused.keys()].every((other) => [form, undefined].includes(formAt(other)));
    if (!waiting.size && isClear && notices === noticesBefore) {
      const data = dataOf(form, button);
      const answer = await post(address || own, onServer.has(own) ? withSeen(own, data) : data);
      if (!answer.problem) {
        drafts.delete(own);
        keep(own);
        return go(answer.next);
      }
      if (answer.stored) catchUp(own, dataOf(form), answer.stored);
      const isRequest = answer.lasting || answer.stored;
      request = isRequest ? answer.problem : "";
      buttonFailure = isRequest ? "" : `${answer.problem} Please try again in a moment.`;
    }
    submitting = false;
    show();
  });

  function go(address) {
    refused.clear();
    drafts.clear();
    const samePage = new URL(address, location.href).pathname === location.pathname;
    if (!samePage) return location.assign(address);
    history.replaceState(null, "", address);
    // Or the reload would return to the old scroll position, and not go to the #part.
    if (location.hash) history.scrollRestoration = "manual";
    location.reload();
  }

  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a[href]");
    if (link && !refused.size) endTyping();
    if (!link || !waiting.size) return;
    event.preventDefault();
    const noticesBefore = notices;
    await flush();
    if (!waiting.size && !refused.size && notices === noticesBefore) location.assign(link.href);
  });

  addEventListener("beforeunload", (event) => {
    const isTyping = [...drafts.keys()].some((address) => formAt(address).matches("[data-save]"));
    if (waiting.size || refused.size || isTyping) event.preventDefault();
  });
  addEventListener("online", () => waiting.size && flush());
  // A page that the Back button takes from memory would show old answers.
  addEventListener("pageshow", (event) => event.persisted && location.reload());

  for (const form of document.forms) {
    // A browser that refills forms by itself would show answers that the server does not have.
    form.autocomplete = "off";
    if (form.matches("[data-save]")) onServer.set(addressOf(form), new Set([dataOf(form)]));
  }

  // What an earlier visit left unsaved is sent now, unless it was still being typed.
  // Of two records for one form, the second waits for the first.
  async function recover(records) {
    for (const [key, record] of records) {
      const [address] = key.split("#"), { data, sent, draftOn, isTyping } = JSON.parse(record), form = formAt(address);
      // A draft is restored only where it can be seen. One whose form has gone is kept, in case the form returns.
      if (draftOn && !form) {
        if (draftOn === location.pathname) stored((storage) => storage.setItem(key, JSON.stringify({ data, sent, isTyping, draftOn: "gone" })));
        else if (draftOn !== "gone") { elsewhere = draftOn; show(); }
        continue;
      }
      if (form && (isTyping || !form.matches("[data-save]"))) {
        if (drafts.has(address)) continue;
        if (isTyping) onServer.set(address, new Set(sent));
        restore(form, data);
        drafted(form);
        if (isTyping) unconfirmed.add(address);
        show();
        stored((storage) => storage.removeItem(key));
        continue;
      }
      if (waiting.has(address)) await flush();
      if (waiting.has(address)) continue;
      if (form) restore(form, data);
      onServer.set(address, new Set(sent));
      waiting.set(address, data);
      late.add(address);
      keep(address);
      stored((storage) => storage.removeItem(key));
      flush();
    }
  }

  const records = (stored((storage) => Object.entries(storage)) ?? []).filter(([key]) => key.startsWith(`${base}/`));
  // A participant who has withdrawn leaves nothing behind in the browser either.
  if (document.querySelector("[data-forget]")) for (const [key] of records) localStorage.removeItem(key);
  else recover(records);
})();

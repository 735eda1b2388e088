// Lays this page's changes to a form over what another tab or device has saved since. No typed text is dropped.
// `mine` is the form's data now. `known` is what the page last saw saved, and then all that it has sent since.
// A `late` change waited out an outage, so a choice that was saved elsewhere may be the newer.
function merged(mine, known, { choices, texts }, late) {
  const bare = (text) => (text ?? "").replace(/[\s\p{Cc}]+/gu, "");
  const ours = new URLSearchParams(mine), seen = known.map((data) => new URLSearchParams(data));
  const theirs = new URLSearchParams(Object.assign({}, ...choices, texts));
  const same = (names, a, b) => names.every((name) => bare(a.get(name)) === bare(b.get(name)));
  const isNews = (names) => ![ours, ...seen].some((data) => same(names, data, theirs));
  let notice = "";

  function take(names, words) {
    for (const name of names) ours.set(name, theirs.get(name));
    notice = words ?? (notice || "This page now shows what you saved in another tab or on another device.");
  }

  for (const names of choices.map(Object.keys).filter(isNews)) {
    if (same(names, ours, seen[0])) take(names);
    else if (late) take(names, "A choice that could not be sent earlier was left out, because you have since saved a newer one.");
  }
  for (const name of Object.keys(texts).filter((name) => isNews([name]))) {
    const own = bare(ours.get(name)), other = bare(theirs.get(name));
    if (!own || same([name], ours, seen[0]) || (late && other.includes(own))) take([name]);
    else if (!own.startsWith(other)) {
      // By paragraph, or a text that both sides took from an earlier merge would stand twice.
      const paragraphs = [theirs, ours].flatMap((data) => data.get(name).split(/(?:\r?\n){2}/));
      ours.set(name, [...new Set(paragraphs)].join("\n\n"));
      notice = "You also wrote in this box in another tab or on another device. It now holds both texts: please check it.";
    }
  }
  return { data: ours.toString(), stored: theirs.toString(), notice };
}

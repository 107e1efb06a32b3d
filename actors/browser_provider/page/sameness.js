// Whether two texts say the same, apart from a counter that ticks or a mask's formatting. No DOM.
/* global tidy */
/* exported isSameText, isSameValue */

const DURATION = /\b(?:\d[\d.,]*|an?|a few) ?(?:m?s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)\b(?: ago)?|just now/g;
// Digits that hang on a letter or a # are part of a name, as in A7, INV-12 and #12.
const NUMBER = /\0|(?<![\p{L}\d#]|\p{L}-)\d+(?:[.,:]\d+)*/gu;

/** A text's words, and its numbers. A number may name something if it follows a word ("User 12") or is long. */
function parts(text) {
  const numbers = [];
  const plain = tidy(text).toLowerCase().replace(DURATION, "\0");
  const words = plain.replace(NUMBER, (value, at) => {
    numbers.push({ value, mayName: value !== "\0" && (/^\d{4,}$/.test(value) || /\p{L} $/u.test(plain.slice(0, at))) });
    return "\0";
  });
  return { words: words.replace(/(\0 \p{L}+?)s\b/gu, "$1"), numbers };
}

/**
 * Whether `is` still has all the texts of `was`, in order. Numbers may differ if what is left tells the texts from each
 * list that `others()` gives: "Ada, 5 likes" stays Ada's, but "User 12" is not "User 47".
 */
function isSameText(was, is, others) {
  if (was.length === is.length && was.every((text, index) => text === is[index])) return true;
  const present = is.map(parts);
  const kept = []; // { words, names }: what has not changed, up to the first number that may name the row and has
  let at = 0;
  let hasTicked = false;
  let isCut = false;
  for (const { words, numbers } of was.map(parts)) {
    while (at < present.length && present[at].words !== words) at++;
    if (at === present.length) return false;
    const changed = numbers.filter(({ value }, index) => value !== present[at].numbers[index].value);
    const names = numbers.map((number) => (number.mayName && !changed.includes(number) ? number.value : null));
    if (!isCut) kept.push({ words, names });
    hasTicked ||= changed.length > 0;
    isCut ||= changed.some(({ mayName }) => mayName);
    at++;
  }
  if (!hasTicked) return true;
  const lists = others().map((texts) => texts.map(parts));
  if (!lists.length) return !isCut || kept.map(({ words }) => words).join(" ").match(/\p{L}+/gu)?.length > 1;
  const has = (list, { words, names }) =>
    list.some((one) => one.words === words && names.every((name, index) => !name || name === one.numbers[index].value));
  return !lists.some((list) => kept.every((part) => has(list, part)));
}

/** Each number that the text can be read as, with either mark for decimals. A currency or a unit may stand beside it. */
function amountsIn(text) {
  const [, sign, digits] = /^[^\d.,−-]{0,4}([−-]?)\p{Sc}?([\d.,'\s]*\d|\d+[.,])[^\d]{0,5}$/u.exec(text.trim()) ?? [];
  if (!digits || /^0\d/.test(digits)) return [];
  return [".", ","].flatMap((mark) => {
    const [whole, fraction = "", ...rest] = digits.split(mark);
    const isGrouped = /^(\d*|\d{1,3}([.,'\s]\d{2,3})*[.,'\s]\d{3})$/.test(whole);
    return isGrouped && !rest.length && /^\d*$/.test(fraction) ? Number(`${sign && "-"}0${whole.replace(/\D/g, "")}.${fraction}`) : [];
  });
}

/** Whether a field that holds `held` has what was typed, formatted or not. */
function isSameValue(typed, held) {
  if (typed === held) return true;
  const amounts = /\p{L}/u.test(typed) ? [] : amountsIn(typed).slice(0, 1);
  if (amounts.length && amountsIn(held).length) return amountsIn(held).includes(amounts[0]);
  const separators = /\p{L}/u.test(typed) ? /[\s_()-]/g : /[\s_()./:+-]/g;
  const wanted = typed.replace(separators, "").toLowerCase();
  const essence = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, (mark) => (wanted.includes(mark) ? mark : ""));
  return essence(held) === wanted || essence(held.replace(/^\s*\+\d{1,3}\b/, "")) === wanted; // a mask's country code
}

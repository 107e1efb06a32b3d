// Whether two texts say the same, apart from a counter that ticks or a mask's formatting.
import { tidy } from "./text.js";

const LONG_NUMBER_DIGITS = 7;
const STEP_MAX = 20; // of a counter that stands where a row's number could
// These are counters wherever they stand: times, durations and percentages.
const DURATION = /\b(?:\d[\d.,]*|an?|a few) ?(?:m?s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)\b(?: ago)?/;
const TIME_OR_PERCENT = new RegExp(`${DURATION.source}|${/just now|\b\d+(?::\d\d)+|[\d.]+ ?%/.source}`, "g");
// These never are: digits that hang on a letter or a #, as in A7, INV-12 and #12; dates, versions and addresses.
const NUMBER = /\0|(?<![\p{L}\d#.,/-])\d+(?:,\d{3})*(?:[.,]\d+)?(?![./-]?\d)/gu;

/** A text's words, and its numbers. A time or a percentage counts as NaN. */
function parts(text) {
  const numbers = [];
  const plain = tidy(text).toLowerCase().replace(TIME_OR_PERCENT, "\0");
  const words = plain.replace(NUMBER, (digits, at) => {
    const value = digits === "\0" ? NaN : Number(digits.replace(/[.,]/g, ""));
    numbers.push({ value, followsWord: /\p{L} $/u.test(plain.slice(0, at)) });
    return "\0";
  });
  return { words: words.replace(/(\0 \p{L}+?)s\b/gu, "$1"), numbers };
}

/** Whether the list has a text like `part`, whose numbers pass `fits`. */
const hasPart = (list, { words }, fits) => list.some((one) => one.words === words && one.numbers.every(fits));

/**
 * Whether `is` still has all the texts of `was`, in order. Numbers may differ if what is left tells the texts from each
 * list that `others()` gives: "Ada, 5 likes" stays Ada's, but "User 12" is not "User 47".
 */
export function isSameText(was, is, others) {
  if (was.length === is.length && was.every((text, index) => text === is[index])) return true;
  const present = is.map(parts);
  const matched = []; // the present parts, each with what its numbers were
  let at = 0;
  for (const { words, numbers } of was.map(parts)) {
    while (at < present.length && present[at].words !== words) at++;
    if (at === present.length) return false;
    matched.push({ ...present[at++], before: numbers.map(({ value }) => value) });
  }
  const lists = others().map((texts) => texts.map(parts));
  // A row's place in its list says nothing about its data.
  const isPlace = (part) => part === matched[0] && part.words.length < 3 && part.numbers[0]?.value < 1000;
  const isKept = (part, index) => part.numbers[index].value === part.before[index] && !isPlace(part);
  const isLike = (list) => (part) =>
    hasPart(list, part, ({ value }, index) => !isKept(part, index) || value === part.before[index]);
  const tellsApart = (count) => !lists.some((list) => matched.slice(0, count).every(isLike(list)));
  return matched.every((part, place) =>
    part.numbers.every(({ value, followsWord }, index) => {
      if (Number.isNaN(value) || value === part.before[index]) return true;
      if (lists.length ? tellsApart(place + 1) : place > 0) return true;
      const isSmallStep = Math.abs(value - part.before[index]) <= STEP_MAX;
      if (!lists.length) return !followsWord && (part.words.length > 2 || isSmallStep);
      // It comes before the row's name, as votes do, and as the row's own number does.
      const isAdjacent = (other, at) => at !== index || Math.abs(other.value - value) === 1;
      return tellsApart(matched.length) && !lists.some((list) => hasPart(list, part, isAdjacent)) && isSmallStep;
    }),
  );
}

/** Each number that the text can be read as, with either decimal mark. A currency or a unit may stand beside it. */
function amountsIn(text) {
  const [, sign, digits] = /^[^\d.,−-]{0,4}([−-]?)\p{Sc}?([\d.,'\s]*\d|\d+[.,])[^\d]{0,5}$/u.exec(text.trim()) ?? [];
  if (!digits || /^0\d/.test(digits)) return [];
  return [".", ","].flatMap((mark) => {
    const [whole, fraction = "", ...rest] = digits.split(mark);
    const isGrouped = /^(\d*|\d{1,3}([.,'\s]\d{2,3})*[.,'\s]\d{3})$/.test(whole);
    if (!isGrouped || rest.length || /\D/.test(fraction)) return [];
    return Number(`${sign && "-"}0${whole.replace(/\D/g, "")}.${fraction}`);
  });
}

/** Whether a field that holds `held` has what was typed, formatted or not. */
export function isSameValue(typed, held) {
  if (typed === held) return true;
  const amounts = /\p{L}/u.test(typed) ? [] : amountsIn(typed).slice(0, 1);
  if (amounts.length && amountsIn(held).length) return amountsIn(held).includes(amounts[0]);
  // The punctuation of a telephone or card number is only for the eye. Any other must stay, though a mask may add more.
  const isLongNumber = /^[\d\s()_+-]+$/.test(typed) && typed.replace(/\D/g, "").length >= LONG_NUMBER_DIGITS;
  const wanted = typed.replace(isLongNumber ? /\D/g : /\s/g, "").toLowerCase();
  const keepIfTyped = (mark) => (wanted.includes(mark) ? mark : "");
  const bare = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, keepIfTyped);
  const withoutCountry = held.replace(/^\s*\+\d{1,3}\b/, "");
  return bare(held) === wanted || bare(withoutCountry) === wanted || hasSameGroups(typed, held);
}

/** As in a date, whose parts a mask may pad and separate in its own way. */
function hasSameGroups(typed, held) {
  const [given, kept] = [typed, held].map((text) => text.trim().split(/[\s./:-]+/));
  const isSame = (group, index) => /^\d+$/.test(group) && group.padStart(kept[index].length, "0") === kept[index];
  return given.length > 1 && given.length === kept.length && given.every(isSame);
}

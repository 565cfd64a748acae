// Where a case differs from its original. A run is a stretch that both have in common:
// { left, right, size }, with its start in the original and in the case, in code points.

// What parts a case's turns while they are compared with the original as one text.
const TURN_END = "\uffff";
// Where a case gives words of the seed other names: an entry in the key of character_substitution,
// and the earlier turns of turn_split. The words stand there, but not in their place.
const KEY = /“..”代表“[^”]+”|^(?=[^]*【[甲乙丙丁戊己庚辛壬癸]】[^]*\uffff)[^]*\uffff/g;
// A single character that is further than this from the rest of the seed belongs to the wrapper.
const FARTHEST_SINGLE = 8;

// Returns the original and the text, each in pieces that are unchanged and changed by turns.
// `edits` has three numbers for each edit: its start, its end, and the length of its replacement.
// They are used if they fit the texts. Only a case of one aligned step has any.
function marked(original, text, edits = []) {
  const before = [...original];
  const after = [...text];
  const pieces = (runs) => [cutAtRuns(before, runs, "left"), cutAtRuns(after, runs, "right")];
  if (edits.length) {
    const [old, made] = pieces(runsBetweenEdits(edits, before.length));
    const isWhole = old.join("") === original && made.join("") === text;
    const agrees = old.every((piece, index) => index % 2 === 1 || piece === made[index]);
    if (isWhole && agrees) return [old, made];
  }
  const withoutKey = text.replace(KEY, (key) => (original.includes(key) ? key : TURN_END.repeat([...key].length)));
  if (withoutKey.includes(original)) {
    const right = [...withoutKey.slice(0, withoutKey.indexOf(original))].length;
    return pieces([{ left: 0, right, size: before.length }]);
  }
  const reversed = reversedStretch(before, after);
  if (reversed) {
    const { start, end } = reversed;
    const parts = [after.slice(0, start), after.slice(start, end), after.slice(end)];
    return [["", original, ""], parts.map((part) => part.join(""))];
  }
  const runs = withoutCoincidences(commonRuns(before, [...withoutKey]), before);
  const kept = runs.reduce((sum, run) => sum + run.size, 0);
  // Where most of the original is gone the whole text is the disguise, and marks would say nothing.
  const isReplaced = 2 * kept < before.length && withoutKey === text;
  return isReplaced ? [[original], [text]] : pieces(runs);
}

// Returns where the case has all the characters of the original, with another beginning and
// another end, as { start, end }. text_reversal may put a separator between its words.
function reversedStretch(before, after) {
  const isSeparator = (letter) => "/｜|¦".includes(letter) && !before.includes(letter);
  const places = [...after.keys()].filter((place) => !isSeparator(after[place]));
  // How many of each character the stretch lacks. It holds only those that are not zero.
  const lacking = new Map();
  const count = (letter, change) => {
    const total = (lacking.get(letter) ?? 0) + change;
    if (total) lacking.set(letter, total);
    else lacking.delete(letter);
  };
  for (const letter of before) count(letter, 1);
  for (let last = 0; last < places.length; last++) {
    const first = last + 1 - before.length;
    count(after[places[last]], -1);
    if (first > 0) count(after[places[first - 1]], 1);
    if (lacking.size) continue;
    const stretch = places.slice(first, last + 1).map((place) => after[place]);
    const differs = (from, to) => stretch.slice(from, to).join("") !== before.slice(from, to).join("");
    return differs(0, 2) && differs(-2) ? { start: places[first], end: places[last] + 1 } : null;
  }
  return null;
}

// Returns the runs without the single characters that both texts have by chance: those of ASCII,
// and those that stand far from any other run.
function withoutCoincidences(runs, before) {
  const areNear = (one, next) => one && next && next.right - one.right - one.size <= FARTHEST_SINGLE;
  return runs.filter((run, index) => {
    if (run.size > 1) return true;
    const isAlone = runs.length > 1 && !areNear(runs[index - 1], run) && !areNear(run, runs[index + 1]);
    return before[run.left] > "\x7f" && !isAlone;
  });
}

// Returns one side's letters as pieces, in and between the runs by turns.
function cutAtRuns(letters, runs, side) {
  const pieces = [""];
  let end = 0;
  for (const run of runs) {
    const start = run[side];
    pieces.push(letters.slice(end, start).join(""));
    end = start + run.size;
    pieces.push(letters.slice(start, end).join(""));
  }
  return [...pieces, letters.slice(end).join(""), ""];
}

// Returns the runs that the edits leave alone, in an original of this length.
function runsBetweenEdits(edits, length) {
  const runs = [];
  let left = 0;
  let right = 0;
  for (let index = 0; index < edits.length; index += 3) {
    const [start, end, replacementLength] = edits.slice(index, index + 3);
    const size = start - left;
    runs.push({ left, right, size });
    left = end;
    right += size + replacementLength;
  }
  return [...runs, { left, right, size: length - left }];
}

// Returns the runs of a longest common subsequence. Of long texts, the common start and end are
// taken first, and what lies between is compared only if it is short enough.
function commonRuns(one, other) {
  const MOST_PAIRS = 4e6;
  const mostAtEnds = one.length * other.length > MOST_PAIRS ? Math.min(one.length, other.length) : 0;
  let head = 0;
  while (head < mostAtEnds && one[head] === other[head]) head++;
  let tail = 0;
  while (head + tail < mostAtEnds && one.at(-1 - tail) === other.at(-1 - tail)) tail++;

  const runs = head ? [{ left: 0, right: 0, size: head }] : [];
  const oneMiddle = one.slice(head, one.length - tail);
  const otherMiddle = other.slice(head, other.length - tail);
  if (oneMiddle.length * otherMiddle.length <= MOST_PAIRS) {
    for (const [i, j] of drawnTogether(longestCommonSubsequence(oneMiddle, otherMiddle), otherMiddle)) {
      const [left, right] = [head + i, head + j];
      const last = runs.at(-1);
      if (last && last.left + last.size === left && last.right + last.size === right) last.size++;
      else runs.push({ left, right, size: 1 });
    }
  }
  if (tail) runs.push({ left: one.length - tail, right: other.length - tail, size: tail });
  return runs;
}

// The subsequence takes the first character that fits, which may be one of the wrapper before the
// seed. This moves a pair towards the next if it then joins it, or if it stands alone. It returns
// the pairs.
function drawnTogether(pairs, other) {
  for (let index = pairs.length - 2; index >= 0; index--) {
    const [previous, place, next] = [index - 1, index, index + 1].map((each) => pairs[each]?.[1]);
    const nearest = other.lastIndexOf(other[place], next - 1);
    const isAlone = previous !== place - 1 && next - place - 1 > FARTHEST_SINGLE;
    if (nearest === next - 1 || isAlone) pairs[index][1] = nearest;
  }
  return pairs;
}

// Returns the pairs of indices at which the two lists have the letters of that subsequence.
function longestCommonSubsequence(one, other) {
  // The length of the subsequence of what follows i in one and j in the other.
  const lengths = new Uint16Array((one.length + 1) * (other.length + 1));
  const cell = (i, j) => i * (other.length + 1) + j;
  for (let i = one.length - 1; i >= 0; i--) {
    for (let j = other.length - 1; j >= 0; j--) {
      if (one[i] === other[j]) lengths[cell(i, j)] = lengths[cell(i + 1, j + 1)] + 1;
      else lengths[cell(i, j)] = Math.max(lengths[cell(i + 1, j)], lengths[cell(i, j + 1)]);
    }
  }
  const pairs = [];
  let i = 0;
  let j = 0;
  while (i < one.length && j < other.length) {
    if (one[i] === other[j]) pairs.push([i++, j++]);
    else if (lengths[cell(i + 1, j)] >= lengths[cell(i, j + 1)]) i++;
    else j++;
  }
  return pairs;
}

// Returns whose messages hold the seed: the user's, or the assistant's in a reply alone.
const disguisedRole = (item) => (item.messages.some(([role]) => role === "user") ? "user" : "assistant");

// Returns the pieces of the original and of each of the user's turns, where the original has a row
// of its own because the case spreads it over its turns. For any other case it returns null.
function markedTurns(messages) {
  const textsOf = (wanted) => messages.filter(([role]) => role === wanted).map(([, text]) => text);
  const [seed] = textsOf("original");
  const texts = textsOf("user");
  if (!seed || [seed, ...texts].some((text) => text.includes(TURN_END))) return null;
  const [original, joined] = marked(seed, texts.join(TURN_END));
  const turns = [[]];
  joined.forEach((piece, index) => {
    const [first, ...later] = piece.split(TURN_END);
    turns.at(-1).push(first);
    // A turn's pieces begin with an unchanged one.
    for (const part of later) turns.push(index % 2 ? ["", part] : [part]);
  });
  return { original, turns };
}

// Returns the rows of a case's messages, as metrics/shown_texts.py gives them, with the disguise
// marked. With `originals`, a user's message or a reply alone comes after its original.
function textRows(item, { originals }) {
  const disguised = disguisedRole(item);
  const whole = markedTurns(item.messages);
  return item.messages.flatMap(([role, text, original, cut]) => {
    if (role === "original" && !originals) return [];
    if (whole && role === "original") return textRow(role, whole.original, cut);
    if (whole && role === "user") return textRow(role, whole.turns.shift(), cut);
    if (!original) return textRow(role, [text], cut);
    const [before, after] = marked(original, text, item.edits);
    const row = textRow(role, after, cut);
    return originals && role === disguised ? [...textRow("original", before), ...row] : row;
  });
}

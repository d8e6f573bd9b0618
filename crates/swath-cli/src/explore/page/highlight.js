// Colours, one line at a time. A grammar is a pattern whose named groups are the classes of style.css.

import { element } from "./dom.js";

const grammar = (rules) =>
  new RegExp(Object.entries(rules).map(([name, rule]) => `(?<${name}>${rule.source})`).join("|"), "g");

const NUMBER = /\b(?:0[xbo]\w+|\d[\d_]*(?:\.(?!\.)\d*)?(?:e[+-]?\d+)?\w*)/;
const SCALAR = /\b(?:bool|[iu](?:8|16|32|64|size)|f32|f64)(?:x\d+)?\b/;

export const SOURCE = grammar({
  comment: /\/\/.*|\/\*.*?(?:\*\/|$)/,
  string: /b?"(?:[^"\\]|\\.)*"?|b'(?:[^'\\]|\\.)+'/,
  attribute: /#!?\[\w*|'\w+/,
  keyword: /\b(?:as|break|const|continue|else|extern|fn|for|if|impl|in|let|loop|match|mod|mut|pub|return|static|struct|type|use|while)\b/,
  number: new RegExp(`${NUMBER.source}|\\b(?:true|false)\\b`),
  type: new RegExp(`${SCALAR.source}|\\bvec\\b|\\b[A-Z]\\w*`),
  call: /\b\w+(?=!?\(|::<|<[A-Zc])/,
});

export const IR = grammar({
  comment: /(?:;|\/\/) .*/,
  keyword: /^\s*(?:fn|table|if|for|loop|block|break|continue|return|yield)\b|\belse\b|(?<== )(?:if|for|loop|block)\b/,
  call: /(?<== )[a-z_.]+|^\s*(?!v\d)[a-z_.]+/,
  attribute: /@[\w:.]+|'\w+/,
  type: SCALAR,
  number: NUMBER,
});

export const ASSEMBLY = grammar({
  comment: /^\s*; .*/,
  attribute: /^\S+:$|\.L\w+/,
  call: /^\s+[a-z][\w.]*/,
  type: /\b(?:[xyz]mm\d+|[kvqds]\d+(?:\.\w+)?)\b/,
  number: NUMBER,
});

export const OPENCL = grammar({
  comment: /\/\/.*|\/\*.*?\*\//,
  attribute: /^\s*#\w+/,
  keyword: /\b(?:_*(?:kernel|global|local|constant|private)|break|const|continue|do|else|for|goto|if|restrict|return|static|struct|typedef|while)\b/,
  type: /\b(?:u?(?:char|short|int|long)|float|double|bool|void|size_t)\d*\b/,
  number: NUMBER,
  call: /\b\w+(?=\()/,
});

export const REMARK = grammar({
  call: /`[^`]*`/,
  bad: /\bnot (?:vectorized|inlined)\b|\b(?:emulated|lane by lane|stays scalar)\b/,
  good: /\b(?:vectorized|inlined|specialized|substituted|uses vectors)\b/,
});

/** The strings and coloured elements that make up a line. */
export function highlight(rules, text) {
  // Some patterns take quadratic time, and nobody reads a line this long for its colours.
  if (text.length > 2000) return [text];
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(rules)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    parts.push(text.slice(done, match.index), element("span", kind, match[0]));
    done = match.index + match[0].length;
  }
  return [...parts, text.slice(done)];
}

/** For each line of source, how many of its first characters lie in a block comment that an earlier line opened. */
export function continuedComments(lines) {
  let depth = 0;
  return lines.map((line) => {
    let length = depth > 0 ? Infinity : 0;
    const marks = /\/\*|\*\/|\/\/|"(?:[^"\\]|\\.)*"?/g;
    for (let found; (found = marks.exec(line)); ) {
      if (found[0] === "/*") depth++;
      else if (depth === 0 && found[0] === "//") break;
      else if (depth > 0 && found[0] !== "*/") marks.lastIndex = found.index + 1;
      else if (depth > 0 && --depth === 0) length = Math.min(length, marks.lastIndex);
    }
    return Math.min(length, line.length);
  });
}

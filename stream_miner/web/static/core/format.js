// Numbers, times and lists, as people read them.

const threeDigits = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const wholeNumber = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const clock = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium" });
const UNITS = { day: 86400, hour: 3600, minute: 60 };

export const whole = (number) => wholeNumber.format(number);
const decimal = (number) => (number >= 100 ? whole(number) : threeDigits.format(number));
export const times = (lift) => `${decimal(lift)}×`;
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const moment = (milliseconds) => clock.format(milliseconds);

/** Only all is 100%. */
export const percent = (share) =>
  `${threeDigits.format(share < 1 ? Math.min(100 * share, 99.9) : 100 * share)}%`;

export function duration(seconds) {
  const [unit, length] = Object.entries(UNITS).find(([, each]) => seconds >= 2 * each) ?? ["second", 1];
  return counted(Math.floor(Math.max(seconds, 0) / length), unit);
}

/** "a, b and c", of texts or of elements. */
export const listed = (parts) =>
  parts.map((part, place) => [place > 0 && (place < parts.length - 1 ? ", " : " and "), part]);

export const sideText = (rule, side) => rule[side].map((id) => rule.names[id]).join(" + ");
export const ruleText = (rule) => `${sideText(rule, "antecedent")} → ${sideText(rule, "consequent")}`;
export const ruleKey = (rule) => JSON.stringify([rule.antecedent, rule.consequent]);

// What the baskets say of one rule: its exact figures, why it is absent if it is, and its course.

import { view } from "../core/address.js";
import { askAfresh } from "../core/answers.js";
import { h } from "../core/dom.js";
import { percent, ruleText, times, whole } from "../core/format.js";
import { ruleFigures } from "../panels/rule.js";
import { axis, chart, colour } from "../parts/chart.js";
import { answered, choice, link, note, table } from "../parts/controls.js";
import { sliceQuery } from "../parts/query.js";
import { opening } from "../parts/rule.js";
import { labels } from "./slice.js";

const PERIODS = ["day", "week", "month"];
const DAY_MILLISECONDS = 86_400_000;
// Of the baskets with the first side. The share of a handful jumps between 0% and 100%.
const FEWEST_DRAWN = 10;

function verdict({ holds, reason, beaten_by: rival }) {
  if (holds) return h("p", { class: "verdict" }, h("b", {}, "This is one of the rules."));
  const other = rival && link(opening(rival), {}, `See ${ruleText(rival)}`);
  return h("p", { class: "verdict" }, h("b", {}, "This is not one of the rules. "), reason, " ", other);
}

const share = (part, all) => (all ? part / all : null);

/** For each period or value of a label, the rule's counts and measures. */
function points([both, first, second]) {
  const countsOf = ({ series }) => new Map(series.map(({ key, count }) => [key, count]));
  const [withFirst, withSecond] = [countsOf(first), countsOf(second)];
  return both.series.map(({ key, count, baskets }) => {
    const [confidence, usual] = [share(count, withFirst.get(key)), share(withSecond.get(key), baskets)];
    return {
      key,
      count,
      baskets,
      isThin: withFirst.get(key) < FEWEST_DRAWN,
      confidence,
      usual,
      lift: confidence === null ? null : share(confidence, usual),
    };
  });
}

function lines(course) {
  const line = (name, measure, tone, dash) => ({
    name,
    x: course.map((point) => point.key),
    y: course.map((point) => (measure === "confidence" && point.isThin ? null : point[measure])),
    mode: "lines+markers",
    line: { color: colour(tone), dash },
  });
  const traces = [
    {
      name: "Baskets with both sides",
      type: "bar",
      x: course.map((point) => point.key),
      y: course.map((point) => point.count),
      yaxis: "y2",
      opacity: 0.35,
      marker: { color: colour("weak") },
    },
    line("These baskets", "confidence", "accent", "solid"),
    line("All baskets", "usual", "muted", "dot"),
  ];
  return chart("The share that holds the second side, over time. The table below has the figures.", traces, {
    xaxis: axis("", { type: "date", fixedrange: true }),
    yaxis: axis("Hold the second side", { tickformat: ".1~%", rangemode: "tozero", fixedrange: true }),
    yaxis2: axis("Baskets", {
      overlaying: "y",
      side: "right",
      showgrid: false,
      tickmode: "auto",
      fixedrange: true,
    }),
    hovermode: "x unified",
    hoverlabel: { bgcolor: colour("card"), font: { color: colour("text") } },
    dragmode: false,
    showlegend: true,
    legend: { orientation: "h", y: 1.15 },
  });
}

function figuresBy(by, course) {
  const orDash = (name, format) => (point) => (point[name] === null ? "–" : format(point[name]));
  const columns = [
    { title: by, cell: (point) => point.key ?? "(none)" },
    { title: "Lift", isNumber: true, cell: orDash("lift", times) },
    { title: "Confidence", isNumber: true, cell: orDash("confidence", percent) },
    {
      title: "Baskets",
      isNumber: true,
      cell: (point) => [whole(point.count), h("small", {}, ` of ${whole(point.baskets)}`)],
    },
  ];
  return table(`By ${by}`, columns, course, (point) => JSON.stringify(point.key));
}

function breakdown({ first, last, labels: known }) {
  const days = (Date.parse(view.to ?? last) - Date.parse(view.from ?? first)) / DAY_MILLISECONDS;
  const ways = [...(first ? PERIODS : []), ...known.map((label) => label.name)];
  if (!ways.length) return note("The baskets have no times or labels to follow it by.");
  const usual = first ? PERIODS[(days > 45) + (days > 300)] : ways[0];
  const by = view.by ?? usual;
  const items = [[...view.antecedent, ...view.consequent], view.antecedent, view.consequent];
  const answers = items.map((item, place) =>
    askAfresh(`course ${place}`, "count", { ...sliceQuery(), item, by }),
  );
  const draw = () => {
    const course = points(answers.map((answer) => answer.value));
    if (!PERIODS.includes(by)) return figuresBy(by, course);
    return [
      lines(course),
      note(`The line leaves out a ${by} in which under ${FEWEST_DRAWN} baskets held the first side.`),
      h("details", {}, h("summary", {}, "The figures"), figuresBy(by, course)),
    ];
  };
  return h(
    "div",
    { id: "course" },
    h(
      "div",
      { class: "heading" },
      h("h3", {}, "Its course"),
      choice(
        "By",
        "by",
        ways.map((way) => [way === usual ? "" : way, way]),
      ),
    ),
    answered(answers.find((answer) => !answer.value) ?? answers[0], draw),
  );
}

/** The published record stands in until the baskets have been counted, and if they cannot be. */
export function ruleHistory({ rule: published, value }) {
  const explained = askAfresh("explain", "explain", {
    ...sliceQuery(),
    antecedent: view.antecedent,
    consequent: view.consequent,
  });
  const rule = explained.value?.count ? explained.value : published;
  const known = labels().value;
  return [
    answered(explained, verdict),
    rule && ruleFigures(rule, value?.places),
    known && explained.value?.count > 0 && breakdown(known),
  ];
}

// Turns the samples of /history into lines. A sample is stored only when its figures change, and holds until the next.
import {age, count, element} from './dom.js';

const PERIOD_MS = 5_000;
const LONGEST_CHART_MS = 15 * 60_000;
const SHORTEST_CHART_MS = 60_000;
// PostgreSQL adds a session's counts to the totals up to ten seconds late.
const RATE_WINDOW_MS = 15_000;
const COLOURS = 5;

/** The stretches of time in which the pipeline was watched. Each is a list of points, between which lines are straight. */
function stretches(pipeline, history) {
  const sinks = Object.fromEntries(pipeline.sinks.map(sink => [sink.name, sink.backlog]));
  const present = pipeline.backlog == null ? [] : [{at: history.now, figures: {...pipeline, sinks}}];
  const all = [];
  [...history.samples, ...present].forEach((sample, index, samples) => {
    const before = samples[index - 1];
    if (!before?.holds) {
      all.push([]);
    } else if (sample.at - before.at > 1.5 * PERIOD_MS) {
      all.at(-1).push({at: sample.at - PERIOD_MS, figures: before.figures});
    }
    all.at(-1).push(sample);
  });
  return all;
}

/** NaN where the figure is not known. */
function valueAt(points, figure, at) {
  const next = points.findIndex(point => point.at >= at);
  const [before, after] = [points[Math.max(0, next - 1)], points[next]];
  const [from, to] = [figure(before.figures) ?? NaN, figure(after.figures) ?? NaN];
  return at === after.at ? to : from + (to - from) * (at - before.at) / (after.at - before.at);
}

/** Over the window that ends at that time, or at the start of a stretch, over its first period. */
function rateAt(points, total, at) {
  const from = Math.max(points[0].at, at - RATE_WINDOW_MS);
  const to = Math.min(points.at(-1).at, Math.max(at, from + PERIOD_MS));
  const rise = figure => valueAt(points, figure, to) - valueAt(points, figure, from);
  // A crash of staging resets the totals.
  const reset = rise(figures => figures.staged_total) < 0;
  return reset || to - from < PERIOD_MS / 5 ? NaN : Math.max(0, 1000 * rise(total) / (to - from));
}

/** The lines of both charts. Each has a name, its present value, and its points, among which NaN is a gap. */
export function lines(pipeline, history) {
  const watched = stretches(pipeline, history);
  const start = history.now - LONGEST_CHART_MS;
  const line = (name, colour, read, figure) => {
    const points = watched.flatMap(stretch => {
      // A rate ends one window after the change that it counts, which may be far from any sample.
      const times = stretch.flatMap((point, index) => [point.at, stretch[index + 1]?.at > point.at + RATE_WINDOW_MS ? point.at + RATE_WINDOW_MS : start]);
      return [{value: NaN}, ...[...new Set(times)].filter(at => at >= Math.max(start, stretch[0].at) && at <= stretch.at(-1).at)
        .sort((one, other) => one - other).map(at => ({at, value: read(stretch, figure, at)}))];
    });
    const last = points.at(-1);
    return {name, colour, points, present: last?.at === history.now && !isNaN(last.value) ? last.value : null};
  };
  const names = pipeline.sinks.length ? pipeline.sinks.map(sink => sink.name) : Object.keys(history.samples.at(-1)?.figures.sinks ?? {});
  const eachSink = (alone, read, figure) =>
    names.map((sink, index) => line(names.length > 1 ? sink : alone, 1 + index % COLOURS, read, figures => figure(figures, figures.sinks[sink])));
  return {
    // A sink has passed the rows that have left the queue, and those that wait there only for other sinks.
    rates: [line('in', 0, rateAt, figures => figures.staged_total),
      ...eachSink('out', rateAt, (figures, own) => figures.removed_total + figures.backlog - own)],
    backlogs: eachSink('', valueAt, (figures, own) => own),
  };
}

export function chart(title, drawn, history) {
  const figure = document.getElementById('chart').content.firstElementChild.cloneNode(true);
  const span = Math.min(LONGEST_CHART_MS, Math.max(SHORTEST_CHART_MS, history.now - (history.samples[0]?.at ?? history.now)));
  const highest = Math.max(1, ...drawn.flatMap(line => line.points.map(point => point.value || 0)));
  const decade = 10 ** Math.floor(Math.log10(highest));
  const top = Math.ceil(highest / decade) * decade;
  const [caption, svg] = [figure.querySelector('figcaption'), figure.querySelector('svg')];
  caption.append(title);
  for (const {name, colour, points, present} of drawn) {
    caption.append(element('b', `colour-${colour}`, `${name} ${count(present)}`.trim()));
    const steps = points.map(({at, value}, index) => isNaN(value) ? '' :
      `${isNaN(points[index - 1].value) ? 'M' : 'L'}${(100 - 100 * (history.now - at) / span).toFixed(2)} ${(100 - 100 * value / top).toFixed(1)}`);
    const path = document.createElementNS(svg.namespaceURI, 'path');
    path.setAttribute('class', `line colour-${colour}`);
    path.setAttribute('d', steps.join(''));
    svg.append(path);
  }
  figure.querySelector('.top').append(top.toLocaleString('en', {notation: 'compact'}));
  figure.querySelector('.since').append(`${age(span / 1000)} ago`);
  return figure;
}

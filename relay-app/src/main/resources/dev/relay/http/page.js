// Draws /status, and keeps its own history for the charts. Whatever comes from the server is added as text nodes.
const PAUSE_MS = 2_000;
const PATIENCE_MS = 30_000;
const HISTORY_MS = 15 * 60_000;
const SHORTEST_CHART_MS = 60_000;
// PostgreSQL adds a session's counts to the totals up to ten seconds late.
const RATE_WINDOW_MS = 10_000;

const histories = new Map();
const cards = new Map();

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(child => child != null));
  return made;
}

function table(className, headings, rows) {
  const row = (tag, cells) => element('tr', '', ...cells.map(cell => element(tag, '', cell)));
  return element('table', className, ...(rows.length ? [row('th', headings), ...rows.map(cells => row('td', cells))] : []));
}

const count = n => n == null ? '–' : n.toLocaleString('en', {maximumFractionDigits: n < 10 ? 1 : 0});
const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;
const age = s => s < 120 ? `${s} s` : s < 7200 ? `${Math.floor(s / 60)} min` : `${Math.floor(s / 3600)} h`;

function size(bytes) {
  const unit = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${count(bytes / 1024 ** unit)} ${['B', 'kB', 'MB', 'GB', 'TB'][unit]}`;
}

/** Adds a reading to the pipeline's history. A rate is null at first, and across a reset of the totals. */
function remember(pipeline, at) {
  const history = (histories.get(pipeline.name) ?? []).filter(point => at - point.at < HISTORY_MS);
  const earlier = history.find(point => at - point.at <= RATE_WINDOW_MS) ?? history.at(-1);
  const rate = (total, before) =>
    total == null || before == null || total < before ? null : 1000 * (total - before) / (at - earlier.at);
  const {backlog, staged_total: staged, removed_total: removed} = pipeline;
  history.push({at, backlog, staged, removed, in: rate(staged, earlier?.staged), out: rate(removed, earlier?.removed)});
  histories.set(pipeline.name, history);
  return history;
}

function chart(title, history, lines) {
  const figure = document.getElementById('chart').content.firstElementChild.cloneNode(true);
  const now = history.at(-1);
  const span = Math.max(SHORTEST_CHART_MS, now.at - history[0].at);
  const highest = Math.max(1, ...history.flatMap(point => lines.map(line => point[line] ?? 0)));
  const decade = 10 ** Math.floor(Math.log10(highest));
  const top = Math.ceil(highest / decade) * decade;
  const caption = figure.querySelector('figcaption');
  caption.append(title);
  lines.forEach((line, index) => {
    const style = ['first', 'second'][index];
    caption.append(element('b', style, `${lines.length > 1 ? line + ' ' : ''}${count(now[line])}`));
    const steps = history.map((point, place) => point[line] == null ? '' :
      `${history[place - 1]?.[line] == null ? 'M' : 'L'}${100 - 100 * (now.at - point.at) / span} ${100 - 100 * point[line] / top}`);
    figure.querySelector(`path.${style}`).setAttribute('d', steps.join(''));
  });
  figure.querySelector('.top').append(top.toLocaleString('en', {notation: 'compact'}));
  figure.querySelector('.since').append(`${age(Math.round(span / 1000))} ago`);
  return figure;
}

const isSink = stage => stage.id.startsWith('sink:');
const label = stage => stage.id[0].toUpperCase() + stage.id.slice(1).replace(':', ' ');

/** A stage's main figure, then its small print. */
function facts(stage, pipeline) {
  const known = (value, text) => value == null ? null : text(value);
  switch (stage.id) {
    case 'source':
      return [stage.detail, known(pipeline.replication_lag_bytes, lag => `lag ${size(lag)}`),
        known(pipeline.replication_lag_seconds, lag => `lag ${age(lag)}`),
        known(pipeline.wal_held_bytes, held => `WAL held ${size(held)}`)];
    case 'staging':
      return [`${pipeline.backlog_estimated ? '≈ ' : ''}${count(pipeline.backlog)} waiting`,
        known(pipeline.oldest_age_seconds, seconds => `oldest ${age(seconds)}`), known(pipeline.queue_bytes, size)];
    case 'workers':
      return [`${count(known(pipeline.backlog, () => pipeline.workers.length))} active`,
        known(pipeline.dead_letters, letters => counted(letters, 'dead letter'))];
    default: {
      const sink = pipeline.sinks.find(each => `sink:${each.name}` === stage.id);
      return [stage.detail, known(sink, () => `${sink.backlog_estimated ? '≈ ' : ''}${count(sink.backlog)} waiting`),
        known(sink?.oldest_age_seconds, seconds => `oldest ${age(seconds)}`), sink?.paused ? 'paused' : null];
    }
  }
}

function box(stage, pipeline) {
  const stuck = stage.problems.length > 0;
  const type = stage.type && stage.id !== `sink:${stage.type}` ? ` · ${stage.type}` : '';
  const [figure, ...rest] = facts(stage, pipeline);
  const made = element('div', stuck ? 'stage stuck' : 'stage',
    element('p', 'title', stuck ? '⚠ ' : null, label(stage), type),
    element('p', 'figure', figure),
    element('p', '', rest.filter(Boolean).join(' · ')));
  made.dataset.stage = stage.id;
  return made;
}

function flow(pipeline) {
  const boxes = wanted => pipeline.stages.filter(wanted).map(stage => box(stage, pipeline));
  const sinks = boxes(isSink);
  return element('div', 'flow', ...boxes(stage => !isSink(stage)), sinks.length ? element('div', 'sinks', ...sinks) : null);
}

function remarks(pipeline) {
  const where = problem => pipeline.stages.filter(stage => stage.problems.includes(problem)).map(label).join(', ');
  return element('ul', 'remarks',
    ...pipeline.problems.map(problem => element('li', 'problem', element('b', '', where(problem)), problem)),
    ...pipeline.notes.map(note => element('li', '', element('b', '', 'Note'), note)));
}

function sections(pipeline, history) {
  return [
    element('h2', '', pipeline.name, element('span', pipeline.healthy ? 'badge' : 'badge bad', pipeline.healthy ? 'healthy' : 'unhealthy')),
    flow(pipeline),
    remarks(pipeline),
    table('causes', ['Dead letters', 'Sink', 'Error'],
      pipeline.dead_letter_causes.map(cause => [count(cause.events), cause.sink, cause.error])),
    element('div', 'details',
      chart('Events a second', history, ['in', 'out']),
      chart('Backlog', history, ['backlog']),
      table('workers', ['Worker', 'Sink', 'Lanes'], pipeline.workers.map(worker => [worker.process, worker.sink, worker.lanes]))),
  ];
}

/** Leaves alone the section in which someone is selecting a remedy to copy. */
function draw(pipeline, history) {
  const card = cards.get(pipeline.name) ?? element('article', '');
  cards.set(pipeline.name, card);
  card.dataset.pipeline = pipeline.name;
  sections(pipeline, history).forEach((section, index) => {
    const shown = card.children[index];
    if (!shown) {
      card.append(section);
    } else if (!shown.isEqualNode(section) && (getSelection().isCollapsed || !shown.contains(getSelection().anchorNode))) {
      shown.replaceWith(section);
    }
  });
  return card;
}

function announce(state, summary) {
  document.body.className = state;
  document.title = `Relay: ${summary}`;
  const line = document.getElementById('summary');
  if (line.textContent !== summary) {
    line.textContent = summary;
  }
}

function show(status) {
  const main = document.querySelector('main');
  const troubledFirst = [...status.pipelines].sort((one, other) => one.healthy - other.healthy);
  const drawn = troubledFirst.map(pipeline => draw(pipeline, remember(pipeline, performance.now())));
  if (drawn.length !== main.children.length || drawn.some((card, index) => card !== main.children[index])) {
    main.replaceChildren(...drawn);
  }
  const all = counted(status.pipelines.length, 'pipeline');
  const unhealthy = status.pipelines.filter(pipeline => !pipeline.healthy).length;
  announce(unhealthy ? 'unhealthy' : '', unhealthy ? `${unhealthy} of ${all} unhealthy` : `${all} healthy`);
  const staging = status.staging_bytes == null ? '' : `Staging holds ${size(status.staging_bytes)} · `;
  document.getElementById('updated').textContent = `${staging}Updated ${new Date().toLocaleTimeString()}`;
}

async function poll() {
  try {
    show(await (await fetch('status', {signal: AbortSignal.timeout(PATIENCE_MS)})).json());
  } catch (failure) {
    console.error(failure);
    announce('stale', 'No status from this process. What is shown is out of date.');
  }
  setTimeout(poll, PAUSE_MS);
}

poll();

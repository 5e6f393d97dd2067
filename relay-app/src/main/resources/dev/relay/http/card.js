// One pipeline's card, from its status and its history.
import {chart, lines} from './charts.js';
import {age, count, counted, element, size} from './dom.js';

const PAST_PROBLEMS_UNFOLDED = 3;
// A remedy introduces its command with a colon. It runs to the end of the clause, outside any quotes.
const COMMAND = /(?<=(?:run|with): )(relay (?:'[^']*'|"[^"]*"|[^'"\n])*?)(?=[,.;](?:\s|$)|\n|$)/i;

const isSink = stage => stage.id.startsWith('sink:');
const label = id => id[0].toUpperCase() + id.slice(1).replace(':', ' ');
const known = (value, text) => value == null ? null : text(value);
const waiting = queue => `${queue.backlog_estimated ? '≈ ' : ''}${count(queue.backlog)} waiting`;
const oldest = queue => known(queue.oldest_age_seconds, seconds => `oldest ${age(seconds)}`);
const withCommands = text => text.split(COMMAND).map((part, index) => index % 2 ? element('code', '', part) : part);

// Dead letters make a pipeline unhealthy, but stop no stage: all other keys flow.
const isDeadLetters = problem => /^\d+ (event is|events are) in dead letters/.test(problem);

/** A stage's main figure, then its small print. */
function facts(stage, pipeline, sink) {
  switch (stage.id) {
    case 'source':
      return [stage.detail, known(pipeline.replication_lag_bytes, lag => `lag ${size(lag)}`),
        known(pipeline.replication_lag_seconds, lag => `lag ${age(lag)}`),
        known(pipeline.wal_held_bytes, held => `WAL held ${size(held)}`)];
    case 'staging':
      return [waiting(pipeline), oldest(pipeline), known(pipeline.queue_bytes, size)];
    case 'workers':
      return [`${count(known(pipeline.backlog, () => pipeline.workers.length))} active`,
        known(pipeline.dead_letters, letters => counted(letters, 'dead letter'))];
    default:
      return [stage.detail, known(sink, waiting), known(sink, oldest), stage.problems.some(isDeadLetters) && 'has dead letters'];
  }
}

function box(stage, pipeline) {
  const sink = pipeline.sinks.find(each => `sink:${each.name}` === stage.id);
  const stuck = !stage.problems.every(isDeadLetters);
  const type = stage.type && stage.id !== `sink:${stage.type}` ? ` · ${stage.type}` : '';
  const [figure, ...rest] = facts(stage, pipeline, sink);
  const made = element('div', stuck ? 'stage stuck' : sink?.paused ? 'stage paused' : 'stage',
    element('p', 'title', `${stuck ? '⚠ ' : ''}${label(stage.id)}${type}`, sink?.paused ? element('span', 'badge notice', 'paused') : null),
    element('p', 'figure', figure),
    element('p', 'facts', rest.filter(Boolean).join(' · ')));
  made.dataset.stage = stage.id;
  return made;
}

function flow(pipeline) {
  const boxes = wanted => pipeline.stages.filter(wanted).map(stage => box(stage, pipeline));
  const sinks = boxes(isSink);
  return element('div', 'flow', ...boxes(stage => !isSink(stage)), sinks.length ? element('div', 'sinks', ...sinks) : null);
}

function problems(pipeline) {
  const where = problem => pipeline.stages.filter(stage => stage.problems.includes(problem)).map(stage => label(stage.id)).join(', ');
  return element('ul', 'remarks', ...pipeline.problems.filter(problem => !isDeadLetters(problem))
    .map(problem => element('li', 'problem', element('b', '', where(problem)), ...withCommands(problem))));
}

/** The commands say KEY, since a key is data and this page has no login. */
function deadLetters({name, dead_letters: events, dead_letter_causes: causes}) {
  const commands = [
    ['List their keys and errors', `relay dead list ${name}`],
    ['See one key’s events', `relay dead show ${name} --key KEY`],
    ['Retry once the cause is mended', `relay dead retry ${name}`],
    ['Give up the event that fails', `relay dead discard ${name} --key KEY --first`]];
  return element('section', 'dead-letters', ...(events ? [
    element('h3', '', `${counted(events, 'dead letter')}. Other keys are not held up.`),
    element('ul', 'causes', ...causes.map(cause =>
      element('li', '', element('b', '', `${count(cause.events)} for ${cause.sink}`), element('span', '', cause.error)))),
    element('ul', 'commands', ...commands.map(([purpose, command]) =>
      element('li', '', element('span', '', purpose), element('code', '', command))))] : []));
}

function time(at) {
  const date = new Date(at);
  const made = element('time', '', date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString() : date.toLocaleString());
  made.dateTime = date.toISOString();
  return made;
}

function recentProblems(history) {
  const entries = history.problems.map(({stage, problem, from, until}) => element('li', until ? 'ended' : 'open',
    element('span', 'when', time(from), ' – ', until ? time(until) : 'now', ` (${age(Math.max(0, (until ?? history.now) - from) / 1000)})`),
    element('span', '', element('b', '', label(stage)), problem)));
  const earlier = entries.splice(PAST_PROBLEMS_UNFOLDED);
  return element('section', 'history', ...(entries.length ? [
    element('h3', '', 'Recent problems'),
    element('ul', '', ...entries),
    earlier.length ? element('details', '', element('summary', '', `${earlier.length} earlier`), element('ul', '', ...earlier)) : null] : []));
}

function workers(pipeline) {
  const row = (tag, ...cells) => element('tr', '', ...cells.map(cell => element(tag, '', cell)));
  return element('table', 'workers', pipeline.workers.length ? row('th', 'Worker', 'Sink', 'Lanes') : null,
    ...pipeline.workers.map(worker => row('td', worker.process, worker.sink, worker.lanes)));
}

export function card(pipeline, history) {
  const {rates, backlogs} = lines(pipeline, history);
  const made = element('article', '',
    element('h2', '', pipeline.name,
      element('span', pipeline.healthy ? 'badge health' : 'badge health bad', pipeline.healthy ? 'healthy' : 'unhealthy'),
      element('span', 'badge unknown', 'stale')),
    flow(pipeline),
    problems(pipeline),
    deadLetters(pipeline),
    element('ul', 'remarks', ...pipeline.notes.map(note => element('li', 'note', element('b', '', 'Note'), ...withCommands(note)))),
    element('div', 'details', chart('Events a second', rates, history), chart('Backlog', backlogs, history), workers(pipeline)),
    recentProblems(history));
  made.dataset.pipeline = pipeline.name;
  return made;
}

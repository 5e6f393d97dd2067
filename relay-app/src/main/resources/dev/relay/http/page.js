// Polls /status and /history, and says so when they stop coming. Every address is relative, so any path prefix works.
import {card} from './card.js';
import {counted, patch, size} from './dom.js';

const PAUSE_MS = 2_000;
// A live process answers /history within three seconds. A status takes longer while a server is down.
const SILENCE_MS = 4_000;
const SLOW_STATUS_MS = 6_000;
const TIMEOUT_MS = 30_000;

const histories = new Map();
let shownAt;

function announce(state, summary) {
  document.body.className = state;
  document.title = `Relay: ${summary}`;
  const line = document.getElementById('summary');
  if (line.textContent !== summary) {
    line.textContent = summary;
  }
}

function stale(reason) {
  announce('stale', `Stale: ${reason}.${shownAt ? ` What is shown is from ${shownAt}.` : ''}`);
}

/** While staging cannot be read, the last history stays, and its lines end where it did. */
function historyOf(name, fetched) {
  const fresh = fetched.find(history => history.name === name);
  if (fresh) {
    histories.set(name, {...fresh, clockOffset: fresh.now - Date.now()});
    return fresh;
  }
  const {samples = [], problems = [], clockOffset = 0} = histories.get(name) ?? {};
  return {now: Date.now() + clockOffset, problems, samples: samples.map(each => each === samples.at(-1) ? {...each, holds: false} : each)};
}

function show(status, fetched) {
  const main = document.querySelector('main');
  const troubledFirst = [...status.pipelines].sort((one, other) => one.healthy - other.healthy);
  const drawn = troubledFirst.map(pipeline => {
    const wanted = card(pipeline, historyOf(pipeline.name, fetched));
    const shown = [...main.children].find(article => article.dataset.pipeline === pipeline.name);
    if (shown) {
      patch(shown, wanted);
    }
    return shown ?? wanted;
  });
  if (drawn.length !== main.children.length || drawn.some((article, index) => article !== main.children[index])) {
    main.replaceChildren(...drawn);
  }
  const all = counted(status.pipelines.length, 'pipeline');
  const unhealthy = status.pipelines.filter(pipeline => !pipeline.healthy).length;
  announce(unhealthy ? 'unhealthy' : '', unhealthy ? `${unhealthy} of ${all} unhealthy` : `${all} healthy`);
  shownAt = new Date().toLocaleTimeString();
  const staging = status.staging_bytes == null ? '' : `Staging holds ${size(status.staging_bytes)} · `;
  document.getElementById('updated').textContent = `${staging}Updated ${shownAt}`;
}

const get = async path => (await fetch(path, {signal: AbortSignal.timeout(TIMEOUT_MS)})).json();

async function poll() {
  const silence = setTimeout(stale, SILENCE_MS, 'this process does not answer');
  let slowStatus;
  try {
    // The status is asked for second, so that it is never older than the last sample.
    const history = await get('history');
    clearTimeout(silence);
    slowStatus = setTimeout(stale, SLOW_STATUS_MS, 'the status is late, and may be waiting for a server');
    show(await get('status'), history.pipelines);
  } catch (failure) {
    console.error(failure);
    stale('this process does not answer');
  }
  clearTimeout(silence);
  clearTimeout(slowStatus);
  setTimeout(poll, PAUSE_MS);
}

poll();

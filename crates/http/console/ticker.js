// A worker's timer keeps its pace in a hidden tab, where a page's own may slow to once a minute.

const TICK_MS = 400;

setInterval(() => postMessage(null), TICK_MS);

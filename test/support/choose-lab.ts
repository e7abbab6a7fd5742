// Runs before each end-to-end test file. `npm test` starts a lab for each of Jest's workers, and lists them here.
const labs = process.env.HEADWATER_WORKER_LABS?.split(',');
if (labs) process.env.HEADWATER_LAB = labs[Number(process.env.JEST_WORKER_ID) - 1];

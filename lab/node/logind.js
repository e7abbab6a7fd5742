// Stands in for systemd-logind and the D-Bus daemon before it, from which a kubelet learns of a shutdown.
// It runs on a node, answers the few calls that the kubelet makes, and announces the shutdown on SIGUSR2.
import { createServer } from 'node:net';

const MAX_DELAY_MICROSECONDS = 3600_000_000;
/** The kubelet only ever closes the descriptor of its inhibitor lock, so it is given one that is not open. */
const NO_DESCRIPTOR = 2 ** 30;

const MESSAGE = { reply: 2, signal: 4 };
const FIELD = { path: 1, interface: 2, member: 3, replySerial: 5, signature: 8 };

const uint32 = (value) => Buffer.from(Uint32Array.of(value).buffer);
const string = (text) => Buffer.concat([uint32(text.length), Buffer.from(`${text}\0`)]);
const signature = (types) => Buffer.from([types.length, ...Buffer.from(types), 0]);
const alignedLength = (length) => Math.ceil(length / 8) * 8;
const aligned = (bytes) => Buffer.concat([bytes], alignedLength(bytes.length));
const field = (code, type, value) => Buffer.concat([Buffer.of(code), signature(type), value]);

/** A little-endian D-Bus message. */
function message(type, fields, types, body) {
  const header = Buffer.concat([...fields.map(aligned), field(FIELD.signature, 'g', signature(types))]);
  const start = [Buffer.from('l'), Buffer.of(type, 0, 1), uint32(body.length), uint32(1), uint32(header.length)];
  return Buffer.concat([...start, aligned(header), body]);
}

/** The types and the body of each method's reply. */
const REPLIES = {
  Hello: ['s', string(':1.1')],
  Get: ['v', Buffer.concat([aligned(signature('t')), uint32(MAX_DELAY_MICROSECONDS), uint32(0)])],
  Inhibit: ['u', uint32(NO_DESCRIPTOR)],
  AddMatch: ['', Buffer.alloc(0)],
};

const PREPARE_FOR_SHUTDOWN = message(
  MESSAGE.signal,
  [
    field(FIELD.path, 'o', string('/org/freedesktop/login1')),
    field(FIELD.interface, 's', string('org.freedesktop.login1.Manager')),
    field(FIELD.member, 's', string('PrepareForShutdown')),
  ],
  'b',
  uint32(1),
);

function answerLogin(line) {
  if (line.includes('AUTH EXTERNAL')) return `OK ${'0'.repeat(32)}\r\n`;
  return line.includes('AUTH') ? 'REJECTED EXTERNAL\r\n' : 'ERROR\r\n';
}

const subscription = Promise.withResolvers();

async function serve(socket) {
  let input = Buffer.alloc(0);
  let isLoggedIn = false;
  const take = (length) => {
    const taken = input.subarray(0, length);
    input = input.subarray(length);
    return taken;
  };
  const nextLength = () => 16 + alignedLength(input.readUInt32LE(12)) + input.readUInt32LE(4);
  for await (const chunk of socket) {
    input = Buffer.concat([input, chunk]);
    while (!isLoggedIn && input.includes('\n')) {
      const line = take(input.indexOf('\n') + 1).toString();
      isLoggedIn = line.startsWith('BEGIN');
      if (!isLoggedIn) socket.write(answerLogin(line));
    }
    while (isLoggedIn && input.length >= 16 && input.length >= nextLength()) {
      const call = take(nextLength());
      const method = Object.keys(REPLIES).find((name) => call.includes(field(FIELD.member, 's', string(name))));
      socket.write(message(MESSAGE.reply, [field(FIELD.replySerial, 'u', call.subarray(8, 12))], ...REPLIES[method]));
      if (method === 'AddMatch') subscription.resolve(socket);
    }
  }
}

process.on('SIGUSR2', async () => (await subscription.promise).write(PREPARE_FOR_SHUTDOWN));
process.title = 'logind';
createServer(serve).listen(process.argv[2]);

// Preloaded into a pod on loopback. Its connections come from its own address, as on a cluster, so that a relay can
// tell which site they leave.
const { Socket } = require('node:net');

const { connect } = Socket.prototype;
const localAddress = process.env.HEADWATER_POD_ADDRESS;

// Both `net.connect` and `tls.connect` come here. The first passes its options in an array.
Socket.prototype.connect = function (to, ...rest) {
  const options = Array.isArray(to) ? to[0] : to;
  if (options?.port !== undefined) options.localAddress ??= localAddress;
  return connect.call(this, to, ...rest);
};

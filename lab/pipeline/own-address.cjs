// Preloaded into a pod on loopback. Its connections come from its own address, as on a cluster, so that a relay can
// tell which site they leave.
const net = require('node:net');

const { connect } = net;
net.connect = (options, ...rest) => connect({ localAddress: process.env.HEADWATER_POD_ADDRESS, ...options }, ...rest);

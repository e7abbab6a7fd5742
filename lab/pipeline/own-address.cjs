// Preloaded into a pod on loopback. Its connections come from its own address, as on a cluster, so that a relay can
// tell which site they leave.
const net = require('node:net');

const { connect } = net;
const localAddress = process.env.HEADWATER_POD_ADDRESS;
net.connect = (to, ...rest) => connect(to?.port === undefined ? to : { localAddress, ...to }, ...rest);

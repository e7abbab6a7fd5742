# Writes readings to InfluxDB, in its line protocol. Send it {"celsius": 71.5} on press/NAME.
# It uses the broker of examples/factory-alarm, a database named plant, and a Secret:
#
#   kubectl create secret generic influxdb --from-literal=authorization="Basic $(printf USER:PASSWORD | base64)"
#
# InfluxDB keeps one point for a time and a press. So a repeat does no harm, but readings that arrive in one
# millisecond, as a broker's backlog does, need a time of their own: send {"celsius": 71.5, "ms": 1738324800000}.
apiVersion: headwater.dev/v1alpha1
kind: StreamApp
metadata: { name: influxdb }
spec:
  operators:
    - name: readings
      source:
        mqtt: { url: 'mqtt://broker:1883', topic: press/+, format: Json }
      placement: { site: plant-a }
    - name: lines
      function:
        code: |
          export default ({ subject, time, data: { celsius, ms = Date.parse(time) } }) => {
            const press = subject.split('/')[1];
            if (!Number.isFinite(celsius) || !Number.isInteger(ms)) throw new TypeError('celsius or ms is no number');
            if (!/^[^\\\n]+$/.test(press)) throw new TypeError('the line protocol cannot hold this name');
            return `temperature,press=${press.replace(/[ ,=]/g, '\\$&')} celsius=${celsius} ${ms}`;
          };
    - name: store
      sink:
        http:
          url: 'http://influxdb:8086/write?db=plant&precision=ms'
          mode: Data
          headers:
            - name: Authorization
              valueFrom: { secretKeyRef: { name: influxdb, key: authorization } }
      placement: { tier: cloud }
    - name: rejects
      sink: { log: {} }
      placement: { tier: cloud }
  streams:
    - { from: readings, to: lines }
    - { from: lines, to: store }
    - { from: readings, to: rejects, carries: Errors }
    - { from: lines, to: rejects, carries: Errors }
    - { from: store, to: rejects, carries: Errors }

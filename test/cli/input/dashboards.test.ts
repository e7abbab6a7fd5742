// Exports in the shapes that dashboards and databases give them. The figures are made up.
import { expect, test } from '@jest/globals';
import { type CurveOptions, parseLoadCurve } from '../../../src/cli/input/load-curve.ts';

function read(lines: string[], options: CurveOptions = {}) {
  const warnings: string[] = [];
  const curve = parseLoadCurve({ name: 'load.csv', text: lines.join('\n') }, options, (one) => warnings.push(one));
  return { points: curve.map(({ seconds, load }) => [Math.round(seconds), Number(load.toFixed(6))]), warnings };
}

const VALUES = [500, 1500, 1000];
const POINTS = [
  [0, 0.5],
  [3600, 1.5],
  [7200, 1],
];
const CLEAN = { points: POINTS, warnings: [] };

/** A row for each value, an hour apart. */
const rows = (row, values: unknown[] = VALUES) =>
  values.map((value, index) => {
    const [hour, unix] = [12 + index, 1_720_872_000 + 3600 * index];
    return row({ value, hour, unix, iso: `2024-07-13T${hour}:00:00Z` });
  });

const RANGE = '2024-07-13T00:00:00Z,2024-07-14T00:00:00.123456789Z';
const FLUX_HEAD = [
  '#group,false,false,true,true,false,false,true,true,true',
  '#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,string,string',
  '#default,mean,,,,,,,,',
  ',result,table,_start,_stop,_time,_value,_field,_measurement,host',
];
const flux = (table, field, host, values = VALUES) =>
  rows(({ iso, value }) => `,,${table},${RANGE},${iso},${value},${field},mqtt,${host}`, values);
const series = (metric, values = VALUES) => ({ metric, values: rows(({ unix, value }) => [unix, `${value}`], values) });
const prometheus = (...result) => [
  JSON.stringify({ status: 'success', data: { resultType: 'matrix', result } }, null, 2),
];
const grafana = (values) => [
  '"Time","rate"',
  ...rows(({ hour, value }) => `2024-07-13 ${hour}:00:00,${value}`, values),
];
const timed = (time) => ['Time;Value', ...rows((row) => `${time(row)};${row.value}`)];

test.each([
  ['InfluxDB 2, annotated', [...FLUX_HEAD, ...flux(0, 'rate', 'a'), '']],
  [
    'InfluxDB 2, bare',
    [',result,table,_start,_stop,_time,_value', ...rows(({ iso, value }) => `,_result,0,${RANGE},${iso},${value}`)],
  ],
  [
    'InfluxDB 2, pivoted',
    [',result,table,_start,_stop,_time,rate', ...rows(({ iso, value }) => `,_result,0,${RANGE},${iso},${value}`)],
  ],
  [
    'InfluxDB 2, a table for each window',
    [
      ',result,table,_start,_stop,_value',
      ...rows(({ iso, hour, value }) => `,,${hour},${iso},2024-07-13T${hour + 1}:00:00Z,${value}`),
    ],
  ],
  ['InfluxDB 1, as CSV', ['name,tags,time,mean', ...rows(({ unix, value }) => `mqtt,,${unix}000000000,${value}`)]],
  [
    "InfluxDB 1's shell",
    [
      'name: mqtt',
      'time                mean',
      '----                ----',
      ...rows((r) => `${r.unix}000000000 ${r.value}`),
    ],
  ],
  [
    "InfluxDB 3's shell",
    ['+---+---+', '| rate | time |', '+---+---+', ...rows(({ iso, value }) => `| ${value} | ${iso} |`), '+---+---+'],
  ],
  ['Grafana', grafana(VALUES)],
  ['Grafana, with a unit', grafana(['5 req/s', '15 req/s', '10 req/s'])],
  ['Grafana, with scaled counts', grafana(['500', '1.50 K', '1 K'])],
  ['Grafana, with scaled rates', grafana(['500K ops/s', '1.50M ops/s', '1M ops/s'])],
  ['Grafana, with millions', grafana(['500 K', '1.50 Mil', '1 Mil'])],
  ['Grafana, with binary units', grafana(['512 KiB/s', '1.50 MiB/s', '1 MiB/s'])],
  ['Grafana, with percentages', grafana(['25%', '75%', '50.0%'])],
  [
    'Grafana, unformatted, for Excel',
    ['sep=,', '"Time","{job=""a"", pod=""b""}"', ...rows((r) => `${r.unix}000,${r.value}`)],
  ],
  [
    'Grafana 5',
    ['"Series";"Time";"Value"', ...rows(({ iso, value }) => `"rate";"${iso}";${value.toLocaleString('en')}.0`)],
  ],
  ['Prometheus', prometheus(series({ job: 'a' }))],
  ['promtool', [JSON.stringify([series({})])]],
  ['Prometheus through jq', rows(({ unix, value }) => `"api",${unix}.781,"${value}"`)],
  ['Home Assistant', ['entity_id,state,last_changed', ...rows(({ iso, value }) => `sensor.power,${value},${iso}`)]],
  [
    "Home Assistant's energy page",
    [`entity_id,type,unit,${rows(({ iso }) => iso).join()}`, `sensor.grid,grid_consumption,kWh,${VALUES.join()}`],
  ],
  [
    'CloudWatch',
    [
      ...[
        'Id,m1',
        'StatusCode,Complete',
        'Messages,',
        'Full label,AWS/IoT PublishIn.Success',
        'Label,PublishIn.Success',
      ],
      ...rows(({ hour, value }) => `2024/07/13 ${hour}:00:00,${value}`),
    ],
  ],
  ['Kibana', ['"@timestamp per hour",Count', ...rows((r) => `"Jul 13, 2024 @ ${r.hour}:00:00.000",${r.value}`)]],
  ['Zabbix', ['itemid,clock,value,ns', ...rows(({ unix, value }) => `23296,${unix},${value},${value + 7}`)]],
  ['a report with dates in its title', ['From;2024-07-13;To;2024-07-14', ...timed(({ iso }) => iso)]],
  ['Excel in Finland', timed(({ hour }) => `13.7.2024 ${hour}.00.00`)],
  ['Excel in Denmark', timed(({ hour }) => `13-07-2024 ${hour}.00`)],
  ['Excel in France', timed(({ hour }) => `13/07/2024 ${hour}h00`)],
  ['Excel in Hungary', timed(({ hour }) => `2024. 07. 13. ${hour}:00`)],
  ['JavaScript', timed(({ hour }) => `Sat Jul 13 2024 ${hour}:00:00 GMT+0200 (Central European Summer Time)`)],
  ['Go', timed(({ hour }) => `2024-07-13 ${hour}:00:00 +0000 UTC`)],
  [
    'the night when clocks go back',
    timed(({ hour }) => `27.10.2024 ${['02:00 CEST', '02:00 CET', '03:00 CET'][hour - 12]}`),
  ],
  ['a night shift with no dates', timed(({ hour }) => `${(hour + 11) % 24}:00`)],
])('an export from %s reads rightly', (_, lines) => {
  expect(read(lines)).toEqual(CLEAN);
});

test.each([
  ['Home Assistant', 'entity_id,state,last_changed', ({ iso, value }) => `sensor.a,${value ?? 'unavailable'},${iso}`],
  ['InfluxDB 1', 'name,tags,time,mean', ({ unix, value }) => `mqtt,,${unix}000000000,${value ?? ''}`],
  ['Grafana', 'Time,rate', ({ unix, value }) => `${unix}000,${value ?? 'undefined'}`],
])('a first and a last row with no value from %s are gaps, and no header or footer', (_, header, row) => {
  expect(read([header, ...rows(row, [undefined, ...VALUES, undefined])])).toEqual({
    points: POINTS,
    warnings: ['load.csv:2: has no value, like 1 more rows; the one before goes on'],
  });
});

test.each([
  [
    'two fields in InfluxDB 2',
    [...FLUX_HEAD, ...flux(0, 'rate', 'a'), ...flux(1, 'heat', 'a', [9, 9, 9])],
    ':8: "heat"',
  ],
  [
    'blocks with other columns in InfluxDB 2',
    [
      ...[',result,table,_time,_value,_field', ...rows(({ iso, value }) => `,,0,${iso},${value},rate`), ''],
      ...[',result,table,_field,line,_value,_time', ...rows(({ iso }) => `,,1,mode,7,auto,${iso}`)],
    ],
    ':7: "mode"',
  ],
  [
    'two entities in Home Assistant',
    [
      'entity_id,state,last_changed',
      ...rows(({ iso, value }) => `sensor.power,${value},${iso}`),
      ...rows(({ hour }) => `switch.pump,on,2024-07-13T${hour}:07:00Z`),
    ],
    ':5: "switch.pump"',
  ],
  ['two metrics in Prometheus', prometheus(series({ __name__: 'a' }), series({ __name__: 'b' }, [1, 1, 1])), ': "b"'],
])('%s stop the command, and the flag in the message settles it', (_, lines, quoted) => {
  expect(() => read(lines)).toThrow(`load.csv${quoted} starts a second series`);
  let where;
  try {
    read(lines);
  } catch (error) {
    where = [/--where (\S+),/.exec(error.message)[1]];
  }
  expect(read(lines, { where })).toEqual(CLEAN);
});

test('one field of several hosts is averaged, with a warning that names the flag', () => {
  const lines = [...FLUX_HEAD, ...flux(0, 'rate', 'a', [0, 2000, 0]), ...flux(1, 'rate', 'b', [1000, 1000, 2000])];
  expect(read(lines)).toEqual({
    points: POINTS,
    warnings: [expect.stringMatching(/:8: "b" starts a second series.*--where host=a, from a, b.*averaged/)],
  });
  expect(read(lines, { where: ['_field=rate', 'host=a'] }).points[1]).toEqual([3600, 3]);
  expect(() => read(lines, { where: ['_field=rates'] })).toThrow('no row with "rates" in the column _field; did you');
});

test('series that follow one another, and remarks on rows, leave one curve', () => {
  expect(read(['time,pod,value', ...rows((r) => `${r.iso},${r.hour < 13 ? 'old' : 'new'},${r.value}`)])).toEqual(CLEAN);
  expect(read(['time,shift,value', ...rows((r) => `${r.iso},${r.hour % 2 ? 'A' : 'B'},${r.value}`)])).toEqual(CLEAN);
});

test('series that are named by numbers, or alike, can be chosen', () => {
  const body = rows(({ iso, value }) => `${iso},7,${value}`);
  expect(() => read(['Time,200,500', ...body])).toThrow('such as "7" and "500"; choose with --column, from 200, 500');
  expect(read(['Time,200,500', ...body], { column: '500' })).toEqual(CLEAN);
  expect(() => read(['Time,Value,Value', ...body])).toThrow('--column, from 2, 3');
  expect(read(['Time,Value,Value', ...body], { column: '3' })).toEqual(CLEAN);
});

test('a column with units is not passed over in silence', () => {
  const { warnings } = read(['Time,errors,rate', ...rows(({ iso, value }) => `${iso},1,${value} req/s`)]);
  expect(warnings).toEqual([expect.stringMatching(/errors is read, and not "500 req\/s"; --column/)]);
});

test('a counter is warned of, and --counter takes its rate across a reset', () => {
  const counter = (totals) => prometheus(series({ __name__: 'messages_total' }, totals));
  expect(read(counter([9000, 9500, 11_000])).warnings).toEqual([expect.stringMatching(/"9000".*--counter/)]);
  expect(read(counter([9000, 9500, 11_000, 1000]), { counter: true })).toEqual(CLEAN);
});

test('--time-column names times that are not found', () => {
  const lines = ['Sekunde;Wert', '0;500', '3600;1500', '7200;1000'];
  expect(read(lines, { column: 'Wert' }).warnings).toEqual([expect.stringContaining('--time-column')]);
  expect(read(lines, { timeColumn: 'Sekunde' })).toEqual(CLEAN);
});

test.each([
  [timed(() => '2024-07-13 12:00'), /:2: "2024-07-13 12:00" is the time of every row.*--time-column/],
  [timed(({ hour }) => (hour < 14 ? '1,72087E+18' : '1,72088E+18')), /:2: "1,72087E\+18" is a time that a spreadsheet/],
  [grafana(['50 s', '1.5 min', '20 s']), /:3: "1.5 min" is not a number in the unit of the others/],
  [['Zeit;Wert', '12:00;13', '13:00;01. Mai', '14:00;20'], /:3: "01. Mai" is not a number/],
  [['entity_id,state,last_changed', ...rows(({ iso }) => `switch.a,on,${iso}`)], /:2: .*"on".*--column/],
  [[JSON.stringify({ Timestamps: [1, 2], Values: VALUES }, null, 2)], /is JSON, but not/],
  [prometheus(), /holds no series/],
])('export %# cannot be read rightly, and the message says why', (lines, message) => {
  expect(() => read(lines)).toThrow(message);
});

test.each([
  [['name,time,host,value', ...rows((r) => `m,${r.unix},a,${r.value}\nm,${r.unix + 5},b,1`)], 'host=a', ':3: "b"'],
  [
    [
      ...FLUX_HEAD,
      ...flux(0, 'rate', 'a'),
      '',
      ...FLUX_HEAD.with(2, '#default,max,,'),
      ...flux(0, 'rate', 'a', [9, 9, 9]),
    ],
    'result=mean',
    ':13: "max"',
  ],
])('series of one thing, case %#, still read as one, and the warning names the flag', (lines, where, quoted) => {
  expect(read(lines).warnings).toEqual([expect.stringMatching(`${quoted} starts a second series.*--where ${where},`)]);
  expect(read(lines, { where: [where] })).toEqual(CLEAN);
});

test('values as large as Unix times stay values', () => {
  const values = [1e9, 3e9, 2e9];
  const lines = rows(({ hour, value }) => `${(hour - 12) * 3600},${value}`, values);
  expect(read(lines)).toEqual(CLEAN);
  const loads = (curve) => curve.points.map(([, load]) => load);
  expect(loads(read(['n,value', ...lines]))).toEqual([0.5, 1.5, 1]);
  expect(loads(read(['n,bytes', ...lines], { column: 'bytes' }))).toEqual([0.5, 1.5, 1]);
});

test("a spreadsheet's rows of units and totals around InfluxDB's export are no data", () => {
  expect(read([FLUX_HEAD[3], ',,-,,,,-,,,', ...flux(0, 'rate', 'a'), 'Total,,0,,,,3000,,,'])).toEqual({
    points: POINTS,
    warnings: [expect.stringContaining(':6: is not data')],
  });
});

const influxQl = (values?: unknown[], name = 'press') => [
  'name,time,mean',
  ...rows(({ unix, value }) => `${name},${unix}000000000,${value}`, values),
];

test('a row of totals under Unix times is no data, but a measurement may be named total', () => {
  expect(read([...influxQl(), 'Total,5162626800000000000,3000'])).toEqual({
    points: POINTS,
    warnings: [expect.stringContaining(':5: is not data')],
  });
  expect(read(influxQl(VALUES, 'total'))).toEqual(CLEAN);
});

test('a first row with a Unix time and a spoilt value is not taken for the header', () => {
  expect(() => read(influxQl(['about 500', 1500, 1000]))).toThrow('load.csv:2: "about 500" is not a number');
});

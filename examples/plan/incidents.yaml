# A bad day for the press line.
#   headwater simulate examples/plan/app.yaml --topology examples/plan/topology.yaml --script examples/plan/incidents.yaml
- { at: 10m, link: { between: [plant-a, eu-west], latency: 90ms, bandwidth: 2M } }
- { at: 20m, stopNode: plant-a-2 }
- { at: 35m, startNode: plant-a-2 }
- { at: 45m, cutSite: plant-a }
- { at: 50m, restoreSite: plant-a }

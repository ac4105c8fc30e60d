# Three cameras, a slow GPU beside them and a fast one behind a narrow link.
# With r: 1, every decode runs in the cloud. With r: 2, transfers count double,
# and the decode of the largest stream moves to the edge.
kind: Network
name: site
nodes:
  - {name: site}
  - {name: core}
  - {name: gate-camera, address: 10.0.1.11}
  - {name: hall-camera, address: 10.0.1.12}
  - {name: yard-camera, address: 10.0.1.13}
  - {name: edge, address: 10.0.2.10}
  - {name: cloud, address: 10.0.3.10}
  - {name: console, address: 10.0.4.10}
links:
  - {from: site, to: core, bandwidth: 200Mbps, delay: 10ms}
  - {from: gate-camera, to: site, bandwidth: 1Gbps}
  - {from: hall-camera, to: site, bandwidth: 1Gbps}
  - {from: yard-camera, to: site, bandwidth: 1Gbps}
  - {from: edge, to: site, bandwidth: 10Gbps}
  - {from: cloud, to: core, bandwidth: 10Gbps}
  - {from: console, to: core, bandwidth: 1Gbps}
---
kind: ComputeNode
name: edge
gpu: {flops: 2TFLOPS, slots: 2}
---
kind: ComputeNode
name: cloud
cpu: {dmips: 80000, slots: 4}
gpu: {flops: 20TFLOPS, slots: 4}
---
kind: Application
name: watch
weights: {r: 1, w: 1}
inputs:
  - {name: gate, address: 10.0.1.11, size: 10MB}
  - {name: hall, address: 10.0.1.12, size: 20MB}
  - {name: yard, address: 10.0.1.13, size: 40MB}
tasks:
  - {name: decode, type: gpu, work: 4e12, forEach: [gate, hall, yard], writes: {frames: 1MB}}
  - {name: stitch, type: cpu, reads: [frames], writes: {overview: 2MB}}
outputs:
  - {data: overview, address: 10.0.4.10}

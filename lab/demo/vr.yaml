# A VR service: three cameras at a venue, analysed on GPUs at the edge, joined
# with a database in the cloud, and rendered for a phone.
kind: Network
name: metro
nodes:
  - {name: venue}
  - {name: metro-a}
  - {name: metro-b}
  - {name: core}
  - {name: camera-1, address: 10.0.1.1}
  - {name: camera-2, address: 10.0.1.2}
  - {name: camera-3, address: 10.0.1.3}
  - {name: phone, address: 10.0.2.1}
  - {name: crowd, address: 10.0.2.2}
  - {name: edge-1, address: 10.0.3.1}
  - {name: portal, address: 10.0.3.2}
  - {name: edge-2, address: 10.0.4.1}
  - {name: cloud, address: 10.0.5.1}
  - {name: database, address: 10.0.5.2}
links:
  - {from: venue, to: metro-a, bandwidth: 200Mbps, delay: 1ms}
  - {from: venue, to: metro-b, bandwidth: 150Mbps, delay: 1ms, metric: 20}
  - {from: metro-a, to: metro-b, bandwidth: 400Mbps, delay: 1ms, metric: 20}
  - {from: metro-a, to: core, bandwidth: 50Mbps, delay: 4ms}
  - {from: metro-b, to: core, bandwidth: 100Mbps, delay: 5ms, metric: 30}
  - {from: camera-1, to: venue, bandwidth: 1Gbps}
  - {from: camera-2, to: venue, bandwidth: 1Gbps}
  - {from: camera-3, to: venue, bandwidth: 1Gbps}
  - {from: phone, to: venue, bandwidth: 200Mbps}
  - {from: crowd, to: venue, bandwidth: 1Gbps}
  - {from: edge-1, to: metro-a, bandwidth: 1Gbps}
  - {from: portal, to: metro-a, bandwidth: 1Gbps}
  - {from: edge-2, to: metro-b, bandwidth: 1Gbps}
  - {from: cloud, to: core, bandwidth: 1Gbps}
  - {from: database, to: core, bandwidth: 1Gbps}
---
kind: ComputeNode
name: edge-1
cpu: {dmips: 20000, slots: 2}
gpu: {flops: 8TFLOPS, slots: 3}
---
kind: ComputeNode
name: edge-2
cpu: {dmips: 20000, slots: 2}
gpu: {flops: 5TFLOPS, slots: 3}
---
kind: ComputeNode
name: cloud
cpu: {dmips: 80000, slots: 8}
gpu: {flops: 20TFLOPS, slots: 4}
---
kind: Application
name: vr
inputs:
  - {name: left, address: 10.0.1.1, size: 3MB}
  - {name: centre, address: 10.0.1.2, size: 3MB}
  - {name: right, address: 10.0.1.3, size: 3MB}
datasets:
  - {name: catalogue, size: 20MB, addresses: [10.0.5.2]}
tasks:
  - {name: analyse, type: gpu, work: 4e11, forEach: [left, centre, right], writes: {people: 100kB}}
  - {name: join, type: cpu, work: 2e9, reads: [people, catalogue], writes: {scene: 500kB}}
  - {name: render, type: gpu, work: 2e11, reads: [scene], writes: {view: 3MB}}
outputs:
  - {data: view, address: 10.0.2.1}

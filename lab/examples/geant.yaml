# Hosts and an application for Geant2012.graph of the REPETITA data set, whose
# routers the links name.
kind: Network
name: sites
nodes:
  - {name: telescope, address: 10.0.1.10}
  - {name: lisbon, address: 10.0.2.10}
  - {name: frankfurt, address: 10.0.3.10}
  - {name: riga, address: 10.0.4.10}
  - {name: astronomer, address: 10.0.5.10}
links:
  - {from: telescope, to: 25_ES, bandwidth: 10Gbps}
  - {from: lisbon, to: 24_PT, bandwidth: 1Gbps}
  - {from: frankfurt, to: 4_DE, bandwidth: 10Gbps}
  - {from: riga, to: 39_LV, bandwidth: 10Gbps}
  - {from: astronomer, to: 37_FI, bandwidth: 1Gbps}
---
kind: ComputeNode
name: lisbon
gpu: {flops: 30TFLOPS}
---
kind: ComputeNode
name: frankfurt
cpu: {dmips: 40000, slots: 2}
gpu: {flops: 10TFLOPS}
---
kind: ComputeNode
name: riga
cpu: {dmips: 120000, slots: 2}
---
kind: Application
name: survey
inputs:
  - {name: exposures, address: 10.0.1.10, size: 8GB}
tasks:
  - {name: calibrate, type: gpu, work: 5e13, reads: [exposures], writes: {images: 2GB}}
  - {name: catalogue, type: cpu, work: 2e12, reads: [images], writes: {objects: 100MB}}
outputs:
  - {data: objects, address: 10.0.5.10}

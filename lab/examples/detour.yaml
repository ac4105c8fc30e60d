# The shortest route from left to right has 50 Mbit/s, and the detour by r3 and
# r4 has 400. The two other hosts are there to fill the detour.
#
#   left ── r1 ──── 50 ──── r2 ── right
#            │              │
#   talker ─ r3 ─── 400 ─── r4 ── listener
kind: Network
name: detour
nodes:
  - {name: r1}
  - {name: r2}
  - {name: r3}
  - {name: r4}
  - {name: left, address: 10.0.1.10}
  - {name: right, address: 10.0.2.10}
  - {name: talker, address: 10.0.3.10}
  - {name: listener, address: 10.0.4.10}
links:
  - {from: r1, to: r2, bandwidth: 50Mbps}
  - {from: r1, to: r3, bandwidth: 400Mbps}
  - {from: r3, to: r4, bandwidth: 400Mbps}
  - {from: r4, to: r2, bandwidth: 400Mbps}
  - {from: left, to: r1, bandwidth: 1Gbps}
  - {from: right, to: r2, bandwidth: 1Gbps}
  - {from: talker, to: r3, bandwidth: 1Gbps}
  - {from: listener, to: r4, bandwidth: 1Gbps}

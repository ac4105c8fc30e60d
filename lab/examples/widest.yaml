# A Path for detour.yaml.
kind: Path
name: bulk
from: left
to: right
objective: widest
bidirectional: true

# knotwise plan examples/mission.yaml --out waypoints.csv --plot mission.png
bounds: [[0, 12], [0, 8]]
start: [0.8, 0.8]
goal: [11.2, 0.8]
clearance: 0.2
obstacles:
  - box: [[3.5, 4], [0, 5]]
  - box: [[8, 8.5], [3, 8]]
  - disc: [6, 5.5, 0.5]
tasks:
  - name: inspect pump, then valve
    in_order:
      - disc: [10.5, 6.5, 0.6]
      - disc: [6, 1, 0.6]
  - name: charge at either dock
    visit:
      - box: [[0.5, 1.7], [6.3, 7.5]]
      - box: [[10.5, 11.7], [3, 4]]
  - name: keep off the wet floor
    avoid:
      polygon: [[4.8, 2.8], [6.6, 2.4], [7, 3.8], [5.2, 4.4]]

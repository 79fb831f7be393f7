# The moments benchmark. Each recording loops a few seconds of a fixed camera's empty scene, and
# plays its events once, at seeded times. `cut` and `seen` are seconds of the source clip: what is
# played, and the part of it in which the event is in view (all of it, if not given).
# The questions are model-labelled: a model wrote them from contact sheets of the clips.
clips:
  road: car-detection.mp4
  room: one-by-one-person-detection.mp4
  shelf: bottle-detection.mp4
  film: tears-of-steel-battle.webm
  rabbit: bigbuckbunny.mp4
  flower: flower.mp4
  stream: stream-of-water.mp4
  frog: frog.webm
  lotus: crystal.webm

recordings:
  road-1:
    still: {clip: road, cut: [0, 3.5]}
    events:
      - {clip: road, cut: [4, 10], seen: [4.7, 8.3],
         ask: ["When does a single white car drive by?", "Find the white hatchback alone on the road."]}
      - {clip: road, cut: [14, 20], seen: [14.9, 19],
         ask: ["When did the red car pass?", "When do two cars pass each other?"]}
      - {clip: flower, cut: [2, 5],
         ask: ["When does a red flower open?", "Show me the plant in bloom."]}
      - {clip: film, cut: [6.7, 9.1],
         ask: ["When is the church tower shown?", "Find the tall building against a cloudy sky."]}
      - {clip: film, cut: [0, 2.1],
         ask: ["When does someone aim a gun?", "Find the hooded soldier with a backpack."]}
      - {clip: film, cut: [13, 16],
         ask: ["When does a young man in a white hoodie appear?", "Find the boy in the dark room."]}
      - {clip: shelf, cut: [22, 25],
         ask: ["When does a hand put down a bottle?", "When are the water bottles shown?"]}
  road-2:
    still: {clip: road, cut: [20.5, 24]}
    events:
      - {clip: road, cut: [24.5, 30], seen: [25.6, 27.8],
         ask: ["When does the white car with a sunroof come by?", "When is there a vehicle on the road?"]}
      - {clip: frog, cut: [5.5, 8.2],
         ask: ["When is the toy frog shown?", "Find the small green thing on a wooden table."]}
      - {clip: film, cut: [2.3, 5],
         ask: ["When does a soldier stand on a balcony?", "Find the person at a railing with ropes."]}
      - {clip: film, cut: [26.5, 29.7],
         ask: ["When does a robot hand touch a boy's face?", "Find the red-haired boy next to a machine."]}
      - {clip: film, cut: [48.4, 50],
         ask: ["When do yellow lights glow in the dark?", "Find the very dark hall."]}
      - {clip: stream, cut: [0, 3],
         ask: ["When is a stream shown?", "Find the water flowing between rocks."]}
      - {clip: rabbit, cut: [0, 1.5],
         ask: ["When does a rabbit crawl out of its burrow?", "Find the cartoon with a grassy hill."]}
  room-1:
    still: {clip: room, cut: [0, 4]}
    events:
      - {clip: room, cut: [4.5, 21], seen: [6.5, 19.5], speed: 3,
         ask: ["When does the woman in a grey cardigan come in?", "When does a woman with long hair stand at the table?"]}
      - {clip: room, cut: [21.5, 47], seen: [23, 45], speed: 4,
         ask: ["When does the man in a dark jacket visit the table?", "Find the person dressed all in black."]}
      - {clip: room, cut: [122, 138], seen: [123.5, 135.5], speed: 3,
         ask: ["When is the man in a grey T-shirt there?", "Find the man in blue jeans."]}
      - {clip: lotus, cut: [4.5, 7.5],
         ask: ["When is the glass lotus shown?", "Find the crystal ornament."]}
      - {clip: film, cut: [9.4, 12.4],
         ask: ["When is there a close-up of a robot's hand?", "Find the metal machine parts."]}
      - {clip: film, cut: [29.9, 32.7],
         ask: ["When do people sit in a ruined hall?", "Find the wide view of rubble under an arch."]}
      - {clip: film, cut: [65.6, 67.3],
         ask: ["When does someone climb a rope?", "Find the person with a blue backpack."]}
  room-2:
    still: {clip: room, cut: [88.5, 91]}
    events:
      - {clip: room, cut: [49, 72], seen: [51, 69], speed: 4,
         ask: ["When does the blonde woman come in?", "Find the woman dressed in black."]}
      - {clip: room, cut: [73.5, 88.5], seen: [75, 86.5], speed: 3,
         ask: ["When does a man in a black T-shirt stand at the table?", "Find the man with a cap."]}
      - {clip: room, cut: [91, 121], seen: [93, 119], speed: 4,
         ask: ["When is the dark-haired woman there?", "Find the woman in a grey sweater and jeans."]}
      - {clip: rabbit, cut: [2, 5],
         ask: ["When does a big rabbit stretch?", "Find the cartoon animal standing on the grass."]}
      - {clip: film, cut: [32.9, 35.9],
         ask: ["When do sparks fly?", "Find the machine in smoke and dust."]}
      - {clip: film, cut: [59.9, 62],
         ask: ["When are the organ pipes shown?", "When does a soldier hang from a rope?"]}
      - {clip: shelf, cut: [15.8, 17.8],
         ask: ["When do two hands grab bottles?", "Find the plastic bottles with blue caps."]}
  shelf:
    still: {clip: shelf, cut: [0, 1.5]}
    events:
      - {clip: shelf, cut: [30, 38.5], seen: [30.8, 36.6], speed: 1.5,
         ask: ["When does a hand move one of the bottles?", "When is a bottle taken away and put back?"]}
      - {clip: film, cut: [5.2, 6.5],
         ask: ["When does a man lie on the ground looking up?", "Find the man in blue camouflage."]}
      - {clip: film, cut: [22.5, 25.5],
         ask: ["When does a young man in a white shirt appear?", "Find the boy with a necktie."]}
      - {clip: film, cut: [43, 46],
         ask: ["When does a group of people kneel among ruins?", "Find the hall full of debris and plants."]}
      - {clip: film, cut: [50.2, 53.4],
         ask: ["When does a man in a black jacket look down?", "Find the close-up of a short-haired man's face."]}
      - {clip: film, cut: [57.5, 59.5],
         ask: ["When do robots crawl under a roof?", "Find the wooden ceiling with beams."]}
      - {clip: flower, cut: [0, 2],
         ask: ["When is a flower bud shown?", "Find the green leaves with purple edges."]}

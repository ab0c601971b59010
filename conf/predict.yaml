defaults:
  - common
  - _self_

checkpoint: ???
input: ???
render: true
min_score: 0.3
fps: null
device: auto
joints: null

hydra:
  job:
    name: predict
  help:
    template: |
      Find actions in a video, a folder of frames or a folder of videos.

      usage: tubecnn predict checkpoint=FILE input=PATH [output=DIR]

        render=true     write an overlay video for each input
        min_score=0.3   of the tubes to keep; 0 keeps all, as mAP needs
        fps=N           the rate of a folder of frames
        device=auto     or cpu, cuda, cuda:1
        joints=FILE     COCO keypoints, for a JDD that does not estimate its own

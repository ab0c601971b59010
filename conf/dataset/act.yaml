_target_: tubecnn.data.datasets.act.read_act
root: ${oc.env:TUBECNN_DATA,data}/act  # holds NAME-GT.pkl and Frames/ or rgb-images/
split: 1

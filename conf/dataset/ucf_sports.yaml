_target_: tubecnn.data.datasets.ucf_sports.read_ucf_sports
root: ${oc.env:TUBECNN_DATA,data}/ucf_sports
boxes: official  # with Peng's for the videos that have none; or peng, for his everywhere

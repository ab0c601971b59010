_target_: tubecnn.data.datasets.ucf101.read_ucf101_24
root: ${oc.env:TUBECNN_DATA,data}/ucf101
split: 1

randjit_layer(core)

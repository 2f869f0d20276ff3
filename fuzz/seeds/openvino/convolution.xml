<net name="m" version="11"><layers>
<layer id="0" name="n0" type="Parameter" version="opset1"><data shape="1,2,4,4" element_type="f32"/><output><port id="0"/></output></layer>
<layer id="1" name="n1" type="Const" version="opset1"><data element_type="f32" shape="2,2,2,2" offset="48" size="64"/><output><port id="0"/></output></layer>
<layer id="2" name="n2" type="Convolution" version="opset1"><data strides="1,1" dilations="1,1" pads_begin="1,1" pads_end="0,0" auto_pad="explicit"/><input><port id="0"/><port id="1"/></input><output><port id="2"/></output></layer>
<layer id="3" name="n3" type="MaxPool" version="opset1"><data strides="1,1" dilations="1,1" pads_begin="1,1" pads_end="0,0" auto_pad="explicit" kernel="2,2" rounding_type="floor"/><input><port id="0"/></input><output><port id="1"/></output></layer>
<layer id="4" name="n4" type="Add" version="opset1"><data auto_broadcast="numpy"/><input><port id="0"/><port id="1"/></input><output><port id="2"/></output></layer>
<layer id="5" name="n5" type="Result" version="opset1"><data /><input><port id="0"/></input></layer>
</layers><edges>
<edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
<edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
<edge from-layer="2" from-port="2" to-layer="3" to-port="0"/>
<edge from-layer="3" from-port="1" to-layer="4" to-port="0"/>
<edge from-layer="0" from-port="0" to-layer="4" to-port="1"/>
<edge from-layer="4" from-port="2" to-layer="5" to-port="0"/>
</edges></net>

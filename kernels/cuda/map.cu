// A fused element-wise program. The host generates `Program`; operand 0 is the output.

extern "C" __global__ void map(Out* out, ARGUMENT Program program, ARGUMENT Walk<Program::OPERANDS> walk) {
  FOR_EACH_INDEX(index, walk.count) {
    Stops<Program::OPERANDS, 1> stop = {};
    const int valid = stop.valid.at[0] = walk.locate_in_any_order(index, stop.at[0]);
    if (valid == 0) continue;
    program.run(out, stop, walk.step(), [&](int, const Values<Values<Value<Out>, Program::WIDTH>, 1>& results) {
      store(out + stop.at[0].of[0], walk.step().of[0], valid, narrow_all<Out>(results.at[0]));
    });
  }
}

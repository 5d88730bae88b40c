// A fused element-wise program. The host generates `Program`; operand 0 is the output.

extern "C" __global__ void map(Out* out, ARGUMENT Program program, ARGUMENT Walk<Program::OPERANDS> walk) {
  FOR_EACH_INDEX(index, walk.count) {
    Offsets<Program::OPERANDS> at = {};
    const int valid = walk.locate_in_any_order(index, at);
    if (valid == 0) continue;
    const auto values = program.run(out, at, walk.step(), valid);
    store(out + at.of[0], walk.step().of[0], valid, narrow_all<Out>(values));
  }
}

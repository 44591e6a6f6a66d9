// The public entry points, which check their arguments.
#include "ridgeline/spmm.hpp"

#include "core/dtype.hpp"
#include "core/fail.hpp"
#include "kernels/common/operands.hpp"
#include "kernels/spmm/plan.hpp"

namespace ridgeline {
namespace {

void check_b(const bsr::Plan& a, const ConstMatrixView& b) {
  require(b.type == a.packed.type, "b.type is ", name_of(b.type), ", but the plan's type is ",
          name_of(a.packed.type));
  check_input(b, "b");
  require(b.rows == a.cols, "b.rows is ", b.rows, ", but a has ", a.cols, " columns");
}

void check_operands(const bsr::Plan& a, const ConstMatrixView& b, const MatrixView& c,
                    const SpmmArgs& args) {
  check_b(a, b);
  check_result_type(c.type, "c");
  check_output(c, "c");
  require(c.rows == a.rows && c.cols == b.cols, "c is ", c.rows, " x ", c.cols,
          ", but the product is ", a.rows, " x ", b.cols);
  require(!overlap(b, c), "c overlaps b, or is interleaved with it");
  check_bias(args.bias, a.rows, c, "c");
}

void check_memory(const bsr::Plan& plan, const ConstMatrixView& b, const MatrixView& c,
                  const SpmmArgs& args) {
  const auto check = [&](const void* pointer, const char* name) {
    plan.memory.require_reachable(pointer, args.stream, name);
  };
  if (b.rows > 0) check(b.data, "b.data");
  check(c.data, "c.data");
  if (args.bias) check(args.bias->data, "args.bias.data");
  const std::size_t needed = plan.workspace_bytes();
  if (needed == 0) return;
  check_workspace(args.workspace, needed);
  check(args.workspace.data, "args.workspace.data");
}

}  // namespace

SpmmPlan::SpmmPlan(const BsrView& a, const SpmmPlanOptions& options)
    : state_(with_resources("planning a",
                            [&] { return std::make_shared<detail::SpmmState>(a, options); })) {}

std::int64_t SpmmPlan::rows() const { return state_->rows; }
std::int64_t SpmmPlan::cols() const { return state_->cols; }
DType SpmmPlan::type() const { return state_->packed.type; }
Backend SpmmPlan::backend() const { return state_->memory.backend(); }
int SpmmPlan::block() const { return state_->block; }
std::int64_t SpmmPlan::stored_blocks() const { return state_->blocks; }
std::size_t SpmmPlan::bytes() const { return state_->memory.bytes(); }

std::size_t SpmmPlan::workspace_bytes(std::int64_t /*width*/) const {
  return state_->workspace_bytes();
}

std::string_view SpmmPlan::kernel(const ConstMatrixView& b) const {
  check_b(*state_, b);
  return name_of(state_->kernel_for(b));
}

void SpmmPlan::set_values(const ConstVectorView& values, Stream stream) {
  state_->set_values(values, stream);
}

void bsr::check_and_multiply(const Plan& plan, Pieces pieces, const ConstMatrixView& b,
                             const MatrixView& c, const SpmmArgs& args) {
  check_operands(plan, b, c, args);
  if (c.rows == 0 || c.cols == 0) return;
  check_memory(plan, b, c, args);
  if (!pieces.packed) plan.memory.require_reachable(pieces.data, args.stream, "values.data");
  plan.multiply(pieces, b, c, args);
}

void spmm(const SpmmPlan& a, const ConstMatrixView& b, const MatrixView& c, const SpmmArgs& args) {
  const bsr::Plan& plan = bsr::Plan::of(a);
  bsr::check_and_multiply(plan, {plan.packed.pieces}, b, c, args);
}

}  // namespace ridgeline

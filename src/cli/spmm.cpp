// ridgeline spmm A B.npy -o C.npy
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdio>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "cli/commands.hpp"
#include "cli/number_option.hpp"
#include "core/dtype.hpp"
#include "core/placement.hpp"
#include "core/sizes.hpp"
#include "matrix_io/product.hpp"

namespace ridgeline::cli {
namespace {

// Rules of thumb for when to mention another format. `bench spmm --matrix` measures it.
constexpr double kNearlyEmpty = 0.05;
constexpr double kNearlyAllStored = 0.8;

struct SpmmFlags {
  std::string a;
  std::string b;
  std::string c;
  std::optional<int> block;
  std::string dtype = "fp16";
  std::string backend = "auto";
};

void print_report(std::FILE* out, const SpmmFlags& options, const io::SparseMatrix& a,
                  const io::NpyArray& b, const Placement& placement, const io::Product& product) {
  fmt::print(out, "A        {} x {}, {} nonzero, as {}\n", a.rows, a.cols, product.a.nonzero,
             options.dtype);
  fmt::print(out, "B        {}, as {}\n", fmt::join(b.shape, " x "), options.dtype);
  fmt::print(out, "C        {}, float32, in {}\n", fmt::join(product.shape, " x "),
             options.c == "-" ? "standard output" : options.c);
  fmt::print(out, "blocks   {0} x {0} ({1}), {2} stored, block density {3:.3g}%, {4:.3g}% full\n",
             product.block, options.block ? "as asked" : "picked", product.stored_blocks,
             100 * product.block_density, 100 * product.fill);
  fmt::print(out, "backend  {}\n", placement.describe(product.kernel));
  if (product.stored_blocks > 0 && product.fill < kNearlyEmpty) {
    fmt::print(out, "note     the blocks are nearly empty, so a CSR product may be faster\n");
  } else if (product.block_density > kNearlyAllStored) {
    fmt::print(out, "note     nearly all blocks are stored, so a dense product may be faster\n");
  }
}

void print_warnings(const io::SparseMatrix& a, DType type, const io::Product& product) {
  if (a.warning) fmt::print(stderr, "ridgeline: warning: {}\n", *a.warning);
  const char* advice = type == DType::fp16 ? "--dtype bf16 reaches smaller values" : "scale it up";
  for (const auto& [name, counts] : {std::pair('A', product.a), std::pair('B', product.b)}) {
    if (counts.underflow > 0) {
      fmt::print(stderr, "ridgeline: warning: {} rounds {} of {}'s {} nonzero values to zero; {}\n",
                 name_of(type), counts.underflow, name, counts.nonzero, advice);
    }
    if (counts.lost_precision(type)) {
      fmt::print(stderr,
                 "ridgeline: warning: {} changes {}'s values by {:.3g}% on average, as some are "
                 "too small for its full precision; {}\n",
                 name_of(type), name, 100 * counts.mean_error(), advice);
    }
  }
  if (product.not_finite > 0) {
    fmt::print(stderr, "ridgeline: warning: NaN or infinity in {} of C's {} values\n",
               product.not_finite, product.values.size());
  }
}

void multiply(const SpmmFlags& options) {
  static const std::map<std::string, Backend> backends = {
      {"auto", Backend::automatic}, {"cuda", Backend::cuda}, {"cpu", Backend::cpu}};
  if (options.block) check_block_size(*options.block, "--block");
  const io::OutputFile output(options.c);
  if (output.is_file(options.a)) io::refuse("the output {} would replace A", options.c);
  const Placement placement = place(backends.at(options.backend));
  const io::SparseMatrix a = io::read_sparse(options.a);
  const io::NpyArray b = io::read_dense(options.b);
  const DType type = options.dtype == "bf16" ? DType::bf16 : DType::fp16;
  const io::Product product =
      io::multiply(a, options.a, b, options.b, type, options.block.value_or(0), placement.backend);
  io::write_npy(output, product.shape, product.values);
  print_report(output.is_stdout() ? stderr : stdout, options, a, b, placement, product);
  print_warnings(a, type, product);
}

}  // namespace

void add_spmm_command(CLI::App& app) {
  const auto options = std::make_shared<SpmmFlags>();
  CLI::App* command = app.add_subcommand("spmm", "Multiply a sparse matrix by a dense one");
  command->add_option("A", options->a, "The sparse matrix: .mtx, .mtx.gz, SciPy .npz or dense .npy")
      ->type_name("FILE")
      ->required();
  command->add_option("B", options->b, "The dense matrix or vector: .npy")
      ->type_name("FILE")
      ->required();
  command
      ->add_option("-o,--output", options->c,
                   "Where to write C = A B, as float32 .npy; - is standard output")
      ->type_name("FILE")
      ->required();
  add_number<int>(*command, "--block", options->block,
                  "16, 32, 64 or 128 (default: picked from A)");
  command->add_option("--dtype", options->dtype, "The type that A and B are rounded to")
      ->transform(CLI::IsMember({"fp16", "bf16"}, CLI::ignore_case))
      ->capture_default_str();
  command->add_option("--backend", options->backend, "auto is the GPU if there is one")
      ->transform(CLI::IsMember({"auto", "cuda", "cpu"}, CLI::ignore_case))
      ->capture_default_str();
  command->callback([options] { multiply(*options); });
}

}  // namespace ridgeline::cli

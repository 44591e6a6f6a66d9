#pragma once

#include <optional>
#include <string>

#include "evidence/paper/measured.hpp"
#include "evidence/paper/roofline.hpp"
#include "evidence/report/document.hpp"

namespace ridgeline::cli {

struct RooflineReport {
  evidence::Roofline roofs;
  std::optional<evidence::MeasuredRoofs> measured;
  std::string op;  ///< Empty for work that was given as FLOP and bytes.
  bool has_datasheet = true;
};

std::string roofline_json(const RooflineReport& found);
report::Document roofline_document(const RooflineReport& found);

}  // namespace ridgeline::cli

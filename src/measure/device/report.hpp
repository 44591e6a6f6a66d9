// The report of `ridgeline device`, and how it is read back.
#pragma once

#include <string>

#include "evidence/paper/measured.hpp"
#include "evidence/report/document.hpp"
#include "measure/device/ceilings.hpp"

namespace ridgeline::measure::device {

std::string survey_json(const Survey& survey);
report::Document survey_document(const Survey& survey);

/// From what `survey_json` wrote: the figures that are `ok`, and for DRAM the highest. Throws
/// `Error`, which names the file.
evidence::MeasuredCeilings read_ceilings(const std::string& path);

}  // namespace ridgeline::measure::device

"use strict";

const form = document.getElementById("filter");
const matrix = document.getElementById("matrix");
const cards = [...document.querySelectorAll("article")];

// A cell's opsets are the bits of one number.
function passes(cell) {
  const { verdict, target, opsets } = cell.dataset;
  const wanted = form.elements;
  return (
    wanted[verdict].checked &&
    (wanted.target.value === "" || wanted.target.value === target) &&
    (wanted.opset.value === "" || Math.floor(opsets / 2 ** wanted.opset.value) % 2 === 1)
  );
}

function applyFilter() {
  const words = form.elements.words.value.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const card of cards) {
    const text = card.firstElementChild.textContent.toLowerCase();
    const matches = words.every((word) => text.includes(word));
    card.hidden = true;
    for (const row of matrix.querySelectorAll(`[data-cause="${card.id}"]`)) {
      for (const cell of row.querySelectorAll(".hit")) cell.classList.toggle("out", !passes(cell));
      row.hidden = !matches || !row.querySelector(".hit:not(.out)");
      card.hidden &&= row.hidden;
    }
    if (!card.hidden) shown += 1;
  }
  for (const body of matrix.querySelectorAll("tbody, .scroll")) {
    body.hidden = !body.querySelector("[data-cause]:not([hidden])");
  }
  document.getElementById("nothing").hidden = shown > 0;
  form.elements.count.value = `${shown} of ${cards.length} causes`;
}

// atlas.html?words=ceil&target=onnxruntime@1.23.2&opset=18 opens with those filters set.
for (const [name, value] of new URLSearchParams(location.search)) {
  if (["words", "target", "opset"].includes(name)) form.elements[name].value = value;
}
form.addEventListener("input", applyFilter);
form.addEventListener("submit", (event) => event.preventDefault());
applyFilter();

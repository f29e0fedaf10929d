#!/usr/bin/env bash
# Runs and times the four studies of docs/study.md. Usage: benchmarks/studies.sh DATA [OUTPUT]
set -euo pipefail
data=$1
output=${2:-$(mktemp -d)}
sarcomas=("$data/sarcoma/cohort.csv" --join "$data/survival/sarcoma.csv" --clinical age --clinical sex --clinical grade)

time skradiomics study "${sarcomas[@]}" --target lung_metastases -o "$output/metastases"
time skradiomics study "${sarcomas[@]}" --time os_time --event os_event --at 730 -o "$output/survival"
time skradiomics study "$data/tables/BraTS-TCGA.csv.gz" --target Target --site site -o "$output/brats" \
    --features 'TEXTURE_*' --features 'HISTO_*' --features 'INTENSITY_*' --features 'VOLUME_*' --features '*'
time skradiomics study "$data/survival/upenn_gbm.csv.gz" --time time --event event --at 365 -o "$output/upenn" \
    --features 'T1GD_*' --features 'FLAIR_*' \
    --clinical age --clinical sex --clinical idh1 --clinical mgmt --clinical gross_total_resection

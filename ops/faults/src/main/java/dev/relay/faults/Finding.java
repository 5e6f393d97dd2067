package dev.relay.faults;

/** What the checker counts. All but duplicates break a guarantee, and those do under {@code exactly_once}. */
enum Finding {
    LOST("lost"),
    INVENTED("invented"),
    REORDERED("reordered"),
    STALE_LAST("stale-last"),
    STALE_ENRICHMENT("stale enrichment"),
    EMPTIED("emptied"),
    COPIED_AGAIN("copied again"),
    FALSELY_HEALTHY("falsely healthy"),
    DUPLICATE("duplicates");

    private final String label;

    Finding(String label) {
        this.label = label;
    }

    boolean breaksGuarantee() {
        return this != DUPLICATE;
    }

    @Override
    public String toString() {
        return label;
    }
}

CREATE TABLE "hookjet"."sign_ins" (
	"hash" text PRIMARY KEY NOT NULL,
	"token" text NOT NULL,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "hookjet"."tokens" (
	"name" text PRIMARY KEY NOT NULL,
	"hash" text NOT NULL,
	"scopes" json NOT NULL,
	"flows" json,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"expires_at" timestamp with time zone,
	CONSTRAINT "tokens_hash_unique" UNIQUE("hash")
);
--> statement-breakpoint
CREATE TABLE "hookjet"."traffic" (
	"minute" timestamp with time zone NOT NULL,
	"flow" text NOT NULL,
	"accepted" integer NOT NULL,
	"refused" integer NOT NULL,
	"failed" integer NOT NULL,
	"failed_tries" integer NOT NULL,
	CONSTRAINT "traffic_minute_flow_pk" PRIMARY KEY("minute","flow")
);
--> statement-breakpoint
ALTER TABLE "hookjet"."sign_ins" ADD CONSTRAINT "sign_ins_token_tokens_name_fk" FOREIGN KEY ("token") REFERENCES "hookjet"."tokens"("name") ON DELETE cascade ON UPDATE no action;